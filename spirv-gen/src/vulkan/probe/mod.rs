//! Kernels with known answers, which tell what a driver gets wrong.
//!
//! Vulkan promises little about floats, and drivers differ in what they give. So each is tried: first as it is, and
//! then with the remedies that its answers call for. What is still wrong then cannot be used.

mod arithmetic;
mod estimates;
mod sub_groups;

use syclone_ir::gpu::{Floats, Quirks, SubGroups};
use syclone_ir::{Geometry, Kernel, Type};

use self::arithmetic::{Topic, Topics};
use super::{Compiled, Target, compile};

/// What [`examine`] has found out about a driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// What it gets wrong in `f32` and in `f64`.
    faults: [Topics; 2],
    /// Whether some fault of that type remains with the remedies.
    is_beyond_remedy: [bool; 2],
    has_estimates: bool,
    has_sub_groups: bool,
}

/// A driver on which kernels would not mean what their Rust means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its `f32` arithmetic fails a test with known answers, of {0}")]
pub struct Unfit(Topics);

/// Runs a kernel, whose one argument is some 64-bit words, and gives what it left there.
type Run<'a, E> = dyn FnMut(&Kernel, &Target, Geometry, &[u64]) -> Result<Vec<u64>, E> + 'a;

/// Tries a driver, in up to seven small launches.
///
/// `run` launches a shader with the bytes as its only argument, waits, and leaves them as the shader did. It takes
/// no scalar, table, local memory or failure slot.
pub fn examine<E>(
    target: &Target,
    mut run: impl FnMut(&Compiled, &Geometry, &mut [u8]) -> Result<(), E>,
) -> Result<Findings, E> {
    let run: &mut Run<'_, E> = &mut |kernel, target, geometry, words| {
        let compiled = compile(kernel, target).expect("a probe needs only what the device has");
        let mut bytes = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
        run(&compiled, &geometry, &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    };
    let mut findings = Findings::default();
    let floats = [Type::F32, Type::F64].into_iter().take(1 + usize::from(target.features.f64));
    for (position, float) in floats.enumerate() {
        let mut faults = arithmetic::faults(float, target, run)?;
        findings.faults[position] = faults;
        if faults.need_remedies() {
            let quirks = findings.remedies(target.quirks);
            faults = arithmetic::faults(float, &Target { quirks, ..*target }, run)?;
        }
        findings.is_beyond_remedy[position] = faults.need_remedies();
    }
    findings.has_estimates = estimates::are_within_bounds(target, run)?;
    findings.has_sub_groups =
        target.features.sub_groups != SubGroups::Never && sub_groups::work(target, run)?;
    Ok(findings)
}

fn parse(text: &str) -> Kernel {
    text.parse().expect("a probe is valid")
}

fn range(items: usize) -> Geometry {
    Geometry { global: [items as u64, 1, 1], local: None }
}

impl Findings {
    /// The target that was examined, with the remedies that it needs and without what does not work.
    pub fn apply(self, mut target: Target) -> Result<Target, Unfit> {
        if self.is_beyond_remedy[0] {
            return Err(Unfit(self.faults[0]));
        }
        target.quirks = self.remedies(target.quirks);
        target.features.f64 &= !self.is_beyond_remedy[1];
        target.features.estimates = self.has_estimates;
        if !self.has_sub_groups {
            target.features.sub_groups = SubGroups::Never;
        }
        Ok(target)
    }

    fn remedies(self, known: Quirks) -> Quirks {
        let with = |known: Floats, topic| Floats {
            f32: known.f32 || self.faults[0].has(topic),
            f64: known.f64 || self.faults[1].has(topic),
        };
        let in_either = |topic| self.faults.iter().any(|faults| faults.has(topic));
        Quirks {
            folds_float_zeros: known.folds_float_zeros || in_either(Topic::Zeros),
            folds_zero_quotients: known.folds_zero_quotients || in_either(Topic::ZeroQuotients),
            misrounds_mul_add: with(known.misrounds_mul_add, Topic::MulAdds),
            misrounds_quotients: with(known.misrounds_quotients, Topic::Quotients),
            misrounds_roots: with(known.misrounds_roots, Topic::Roots),
            misrounds_to_whole: with(known.misrounds_to_whole, Topic::Wholes),
            ..known
        }
    }

    /// Whether `f32` arithmetic keeps denormals.
    pub fn f32_denormals(self) -> bool {
        !self.faults[0].has(Topic::Denormals)
    }

    /// Whether `f64` arithmetic keeps denormals, if there is any.
    pub fn f64_denormals(self) -> bool {
        !self.faults[1].has(Topic::Denormals)
    }

    /// A form for a cache, which only this version of the crate reads.
    pub fn to_bytes(self) -> [u8; 4] {
        let pair = |[low, high]: [bool; 2]| u8::from(low) | u8::from(high) << 1;
        let extras = pair([self.has_estimates, self.has_sub_groups]);
        [self.faults[0].0, self.faults[1].0, pair(self.is_beyond_remedy), extras]
    }

    /// The reverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let &[single, double, beyond @ 0..4, extras @ 0..4] = bytes else { return None };
        let pair = |bits: u8| [bits & 1 != 0, bits & 2 != 0];
        let [has_estimates, has_sub_groups] = pair(extras);
        let faults = [single, double].map(Topics);
        Some(Self { faults, is_beyond_remedy: pair(beyond), has_estimates, has_sub_groups })
    }
}
