//! Filter strings, as in `SYCLONE_DEVICE`: comma-separated alternatives of `backend:type:index`.

use syclone_backends::{Backend, DeviceKind};

use crate::error::{Error, ErrorKind, Result};

/// Every back end, in order of preference.
pub(crate) const BACKENDS: [Backend; 6] = [
    Backend::Cuda,
    Backend::LevelZero,
    Backend::Vulkan,
    Backend::OpenCl,
    Backend::Host,
    Backend::Check,
];

const KINDS: [DeviceKind; 3] = [DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::Accelerator];

pub(super) fn kind_name(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::Cpu => "cpu",
        DeviceKind::Gpu => "gpu",
        _ => "accelerator",
    }
}

pub(super) fn backend_named(name: &str) -> Option<Backend> {
    BACKENDS.into_iter().find(|backend| backend.name().eq_ignore_ascii_case(name))
}

/// Whether it is one of DPC++'s that has no counterpart here.
pub(super) fn is_foreign_backend(name: &str) -> bool {
    ["hip", "offload", "esimd_emulator"].iter().any(|foreign| foreign.eq_ignore_ascii_case(name))
}

/// Parses digits alone: `str::parse` would take a sign too.
pub(super) fn number(token: &str) -> Option<usize> {
    token.bytes().all(|byte| byte.is_ascii_digit()).then(|| token.parse().ok()).flatten()
}

/// One alternative of a filter. An absent part matches everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Alternative {
    pub backend: Option<Backend>,
    pub kind: Option<DeviceKind>,
    /// Counts among the devices that the other parts match.
    pub index: Option<usize>,
}

/// The alternatives of `text`, but for those that name a foreign back end and so match nothing.
pub(super) fn parse(text: &str) -> Result<Vec<Alternative>> {
    if text.trim().is_empty() {
        return Ok(vec![Alternative::default()]);
    }
    let alternatives = text.split(',').filter_map(|text| parse_alternative(text).transpose());
    alternatives.collect::<Result<_, String>>().map_err(|reason| {
        let form = "backend:type:index, such as `cuda`, `gpu:1` or `opencl:cpu:0`";
        let message = format!("the device filter `{text}` is malformed: {reason}. Write {form}");
        Error::new(ErrorKind::InvalidFilter, message)
    })
}

fn parse_alternative(text: &str) -> Result<Option<Alternative>, String> {
    let kind_named =
        |name: &str| KINDS.into_iter().find(|&kind| kind_name(kind).eq_ignore_ascii_case(name));
    let mut parts = text.split(':').map(str::trim).peekable();
    let name = parts.next_if(|part| backend_named(part).is_some() || is_foreign_backend(part));
    let backend = name.and_then(backend_named);
    let kind = parts.next_if(|part| kind_named(part).is_some()).and_then(kind_named);
    let index = parts.next_if(|part| number(part).is_some()).and_then(number);
    let Some(part) = parts.next() else {
        return Ok((!name.is_some_and(is_foreign_backend)).then_some(Alternative {
            backend,
            kind,
            index,
        }));
    };
    Err(if part.is_empty() {
        format!("`{text}` has an empty part")
    } else if backend_named(part).is_some() || kind_named(part).is_some() || number(part).is_some()
    {
        format!("`{part}` is repeated or out of order")
    } else if part.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("the index `{part}` is too large")
    } else {
        let (backends, kinds) = (BACKENDS.map(Backend::name), KINDS.map(kind_name));
        let (backends, kinds) = (backends.join(", "), kinds.join(", "));
        format!("`{part}` is not a back end ({backends}), a type ({kinds}) or an index")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_case_and_spacing_of_a_filter_parses_to_its_parts() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut alternatives = Vec::new();
            let mut texts = Vec::new();
            while alternatives.is_empty() || rng.bool() {
                let backend = rng.choice(BACKENDS).filter(|_| rng.bool());
                let kind = rng.choice(KINDS).filter(|_| rng.bool());
                let index = rng.bool().then(|| rng.usize(..) >> rng.u32(..usize::BITS));
                let parts = [
                    backend.map(|backend| backend.to_string()),
                    kind.map(|kind| kind_name(kind).to_uppercase()),
                    index.map(|index| index.to_string()),
                ];
                let text = parts.into_iter().flatten().collect::<Vec<_>>().join(":");
                if !text.is_empty() {
                    alternatives.push(Alternative { backend, kind, index });
                    texts.push(if rng.bool() {
                        format!(" {} ", text.to_uppercase())
                    } else {
                        text
                    });
                }
            }
            assert_eq!(parse(&texts.join(",")).unwrap(), alternatives, "{texts:?}");
        }
    }

    #[test]
    fn a_stray_character_anywhere_is_an_error_that_quotes_it() {
        let filter = "opencl:gpu:12,host";
        for at in 0..=filter.len() {
            for stray in ['x', '-', '+', ';', '*', 'é', '\0'] {
                let mut text = filter.to_owned();
                text.insert(at, stray);
                let error = parse(&text).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::InvalidFilter);
                let token = text.split([':', ',']).find(|token| token.contains(stray)).unwrap();
                assert!(error.to_string().contains(&format!("`{token}`")), "{error}");
            }
        }
    }

    #[test]
    fn empty_repeated_and_misplaced_parts_are_errors() {
        for text in [":::", "cuda:", ":0", "cuda::0", "host,", "0:gpu", "gpu:cuda", "cpu:cpu"] {
            assert_eq!(parse(text).unwrap_err().kind(), ErrorKind::InvalidFilter, "{text}");
        }
    }
}
