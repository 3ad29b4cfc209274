//! Runs one variant on this thread, with each memory up against a page that cannot be touched.

use std::ptr;

use memmap2::{Mmap, MmapMut};
use syclone_cpu_gen::abi::{Header, SCRATCH_ALIGN};
use syclone_cpu_gen::{Code, Order, Profile, Target, Variant, compile};
use syclone_ir::testing::{Argument, Case, Launch};
use syclone_ir::{Axis, Failure, Geometry, Kernel, Site, Space};

#[cfg(target_arch = "x86_64")]
type Function = unsafe extern "sysv64" fn(*const u64, *mut u8) -> u32;
#[cfg(not(target_arch = "x86_64"))]
type Function = unsafe extern "C" fn(*const u64, *mut u8) -> u32;

/// A multiple of any page size.
const PAGE: usize = 1 << 16;

/// Bytes that start or end at a fence.
struct Fenced {
    mapping: MmapMut,
    start: usize,
    bytes: usize,
}

impl Fenced {
    fn new(contents: &[u8], align: usize, at_end: bool) -> Self {
        let (bytes, room) = (contents.len(), contents.len().next_multiple_of(PAGE));
        let mut mapping = MmapMut::map_anon(room + 2 * PAGE).unwrap();
        let start = PAGE + if at_end { room - bytes.next_multiple_of(align) } else { 0 };
        mapping[start..start + bytes].copy_from_slice(contents);
        for fence in [0, PAGE + room] {
            // SAFETY: the page is this mapping's own, and Rust never touches it.
            let status = unsafe {
                libc::mprotect(mapping.as_mut_ptr().add(fence).cast(), PAGE, libc::PROT_NONE)
            };
            assert_eq!(status, 0);
        }
        Self { mapping, start, bytes }
    }

    fn pointer(&mut self) -> *mut u8 {
        self.mapping.as_mut_ptr().wrapping_add(self.start)
    }
}

pub fn noise(bytes: u64) -> Argument {
    let mut rng = fastrand::Rng::with_seed(bytes);
    Argument::Global((0..bytes).map(|_| rng.u8(..)).collect())
}

/// Each target that can run here.
pub fn targets() -> Vec<Target> {
    let targets: Vec<_> = Target::supported().collect();
    if targets.is_empty() {
        eprintln!("skipped: this build has no target for this processor");
    }
    targets
}

/// The variant with so many registers a value, or scalars for none, that covers `geometry` alone.
pub fn variant(target: Target, geometry: &Geometry, registers: u32, axis: Axis) -> Variant {
    let lanes = (registers * target.register_lanes()).max(1);
    let extent = geometry.local.unwrap_or(geometry.global)[axis as usize];
    Variant {
        lanes,
        own_loops: lanes == 1,
        axis,
        order: Order::Rows,
        pitches: [None; 2],
        gathers: registers == 2,
        masks_stores: registers == 2,
        partial: !extent.is_multiple_of(lanes.into()),
        group: geometry.local.map(|size| size.map(|extent| extent as u32)),
        huge: false,
        streaming: 0,
        prefetched: u64::MAX,
    }
}

/// Like [`variant`], with the rows of a range joined.
pub fn joined(target: Target, kernel: &Kernel, launch: &Launch, registers: u32) -> Variant {
    let order = Profile::of(kernel, target).joined(launch.geometry.global[0], &launch.scalars);
    let plane = Geometry { global: order.extents(launch.geometry.global), local: None };
    Variant { order, ..variant(target, &plane, registers, Axis::X) }
}

/// Asserts that `kernel`, which means what the case's own does, gives the expected outcome.
#[track_caller]
pub fn check(case: &Case, kernel: &Kernel, variant: Variant, target: Target) {
    let context =
        || format!("{kernel}\n{:?}\n{target:?} {variant:?}\n{}", case.launch.geometry, kernel.name);
    let mut functions = Vec::new();
    let mut load =
        |_: &Kernel, code: &Code| Ok(functions.push_mut(executable(code)).as_ptr() as u64);
    let code = compile(kernel, variant, target, &mut load)
        .unwrap_or_else(|error| panic!("{}: {error}", context()));
    for at_end in [false, true] {
        let (arguments, failure) = run(case, kernel, &code, variant.order, at_end);
        case.judge(&arguments, failure).unwrap_or_else(|error| panic!("{}: {error}", context()));
    }
}

fn executable(code: &Code) -> Mmap {
    let mut text = MmapMut::map_anon(code.bytes.len()).unwrap();
    text.copy_from_slice(&code.bytes);
    text.make_exec().unwrap()
}

fn run(
    case: &Case,
    kernel: &Kernel,
    code: &Code,
    order: Order,
    at_end: bool,
) -> (Vec<Argument>, Option<Failure>) {
    let Geometry { global, local } = case.launch.geometry;
    let extents = [0, 1, 2].map(|axis| global[axis] / local.map_or(1, |size| size[axis]));
    let mut words = [&extents[..], &case.launch.scalars].concat();
    let (mut given, mut globals) = (case.launch.arguments.iter(), Vec::new());
    let mut scratch_bytes = code.scratch_bytes.next_multiple_of(SCRATCH_ALIGN);
    for memory in kernel.all_memories() {
        let word = match (&memory.space, memory.space.is_argument().then(|| given.next().unwrap()))
        {
            (_, Some(Argument::Global(contents))) => globals
                .push_mut(Fenced::new(contents, memory.align as usize, at_end))
                .pointer()
                .expose_provenance(),
            (_, Some(&Argument::Local(bytes))) => {
                let start = scratch_bytes;
                scratch_bytes += bytes.next_multiple_of(SCRATCH_ALIGN);
                start
            }
            (Space::Constant(table), _) => table.as_ptr().expose_provenance(),
            _ => 0,
        };
        words.push(word as u64);
    }

    let text = executable(code);
    let mut scratch = Fenced::new(&vec![0xa5; scratch_bytes], SCRATCH_ALIGN, at_end);
    let header = scratch.pointer().cast::<Header>();
    // SAFETY: this follows the ABI, and the interpreter has found the launch to be well defined.
    let failure = unsafe {
        ((*header).start, (*header).end) = ([0; 3], order.extents(extents));
        let function = std::mem::transmute::<*const u8, Function>(text.as_ptr());
        let failed = function(words.as_ptr(), header.cast()) != 0;
        failed.then(|| Failure { site: Site((*header).site as u32), values: (*header).values })
    };

    let mut globals = globals.iter_mut();
    let after = case.launch.arguments.iter().map(|argument| match argument {
        Argument::Global(_) => {
            let memory = globals.next().unwrap();
            // SAFETY: the bytes lie between the fences.
            Argument::Global(
                unsafe { &*ptr::slice_from_raw_parts(memory.pointer(), memory.bytes) }.to_vec(),
            )
        }
        local => local.clone(),
    });
    (after.collect(), failure)
}
