use syclone_ir::gpu::{
    self, Binding, Features, Limits, Lowered, Parameter, Quirks, Source, Target,
};
use syclone_ir::passes::Uniformity;
use syclone_ir::specialise::{Options, Placement, Specialiser};
use syclone_ir::testing::{Argument, Launch, interpret};
use syclone_ir::{AtomicOp, BinaryOp, Failure, Geometry, Handle, Instruction, Op, Site, walk_mut};

use crate::{count, kernel, launch, random_cases, words};

const ROOMY: Target = Target { features: Features::CUDA, quirks: Quirks::NONE };
pub const CUDA: Limits = Limits {
    max_group_size: 1024,
    max_group_extents: [1024, 1024, 64],
    max_groups: [(1 << 31) - 1, 65_535, 65_535],
};
const CRAMPED: Limits =
    Limits { max_group_size: 8, max_group_extents: [4, 8, 1], max_groups: [2, 1, 1] };

/// Launches a lowered kernel as a back end would, with the interpreter for a device.
pub fn run(
    lowered: &Lowered,
    launch: &Launch,
    limits: &Limits,
) -> (Vec<Argument>, Option<Failure>) {
    let Lowered { kernel, layout, scratch, .. } = lowered;
    kernel.verify().unwrap_or_else(|error| panic!("{error}\n{kernel}"));
    assert!(!kernel.contains(|instruction| matches!(instruction, Instruction::Check { .. })));

    let count = launch.arguments.len();
    let mut memories = launch.arguments.clone();
    memories.push(Argument::Global(vec![0; gpu::FAILURE_BYTES]));
    memories.push(Argument::Global(
        launch.scalars.iter().flat_map(|word| word.to_le_bytes()).collect(),
    ));
    memories.push(Argument::Global(vec![0; 8]));
    // The interpreter takes every local memory as an argument, in the order of the kernel's memories.
    memories.extend(scratch.map(|scratch| Argument::Local(scratch.bytes as usize)));
    for piece in layout.plan(&launch.geometry, limits) {
        let (mut scalars, mut bound) = (vec![0; kernel.params.len()], Vec::new());
        for pair in layout.parameters().iter().zip(layout.bindings(&launch.scalars, &piece)) {
            match pair {
                (Parameter::Scalar(param), Binding::Scalar(value)) => {
                    scalars[param.index()] = value.bits()
                }
                (Parameter::Memory(_), Binding::Memory(Source::Argument(position))) => {
                    bound.push(position)
                }
                (Parameter::Memory(_), Binding::Memory(Source::Failure)) => bound.push(count),
                (Parameter::Memory(_), Binding::Memory(Source::Claim)) => bound.push(count + 2),
                (Parameter::Memory(_), Binding::Memory(Source::Spill)) => bound.push(count + 1),
                (Parameter::ByteOffset(_), Binding::ByteOffset(_)) => {}
                _ => panic!("mismatched {pair:?}"),
            }
        }
        if let Some(scratch) = scratch {
            let earlier = kernel.memories.iter().take(scratch.memory.index());
            bound.insert(
                earlier.filter(|(_, memory)| memory.space.is_argument()).count(),
                count + 3,
            );
        }
        let global = std::array::from_fn(|axis| piece.groups[axis] * piece.group_size[axis]);
        let geometry = Geometry { global, local: Some(piece.group_size) };
        let arguments = bound.iter().map(|&position| memories[position].clone()).collect();
        let outcome = interpret(kernel, &Launch { geometry, scalars, arguments }).unwrap();
        assert_eq!(outcome.failures, [], "a barrier diverged in\n{kernel}");
        for (position, argument) in bound.into_iter().zip(outcome.arguments) {
            memories[position] = argument;
        }
    }
    let Argument::Global(slot) = &memories[count] else { unreachable!() };
    (memories[..count].to_vec(), gpu::decode_failure(slot))
}

#[test]
fn random_kernels_keep_their_meaning_however_they_are_split_and_spilled() {
    let tight =
        Target { features: Features { max_parameter_bytes: 64, ..Features::OPENCL }, ..ROOMY };
    for (case, (target, limits)) in
        random_cases().zip([(ROOMY, CUDA), (tight, CRAMPED)].into_iter().cycle())
    {
        let lowered = gpu::lower(&case.kernel, &target);
        // What is read from memory, as spilled scalars are, is not provably uniform.
        match target == ROOMY {
            true => assert!(Uniformity::of(&lowered.kernel).is_converged(), "{}", lowered.kernel),
            false => assert!(lowered.layout.spills()),
        }
        let (arguments, failure) = run(&lowered, &case.launch, &limits);
        case.assert_outcome(&arguments, failure);
    }
}

#[test]
fn random_kernels_keep_their_meaning_under_each_drivers_workarounds() {
    let drivers = [Quirks::INTEL_CPU, Quirks::INTEL_GPU, Quirks::INTEL_CPU, Quirks::POCL_CPU];
    for (case, quirks) in random_cases().zip(drivers.into_iter().cycle()) {
        let lowered = gpu::lower(&case.kernel, &Target { features: Features::OPENCL, quirks });
        let (arguments, failure) = run(&lowered, &case.launch, &CUDA);
        case.assert_outcome(&arguments, failure);
    }
}

#[test]
fn a_group_that_waits_for_a_failed_item_leaves_with_it() {
    let waits = kernel(
        "kernel k groups 1 { memory flag: global
           l: i64 = local_id x; zero: i64 = const 0; one: i64 = const 1; first: bool = eq l, zero
           loop wait {
             if first { no: bool = const false; check no site 4, one; store flag[zero * 8], one }
             barrier
             seen: i64 = load flag[zero * 8]; done: bool = ne seen, zero
             if done { break wait }
           } }",
    );
    let (arguments, failure) =
        run(&gpu::lower(&waits, &ROOMY), &launch(4, Some(4), &[], &[&[0]]), &CUDA);
    assert_eq!(words(&arguments[0]), [0]);
    assert_eq!(failure.map(|failure| (failure.site, failure.values[0])), Some((Site(4), 1)));
}

#[test]
fn only_indices_that_can_race_are_volatile() {
    let volatile_loads = |indices: &str, out: &str| {
        let gather = kernel(&format!(
            "kernel k range 1 {{ memory indices: {indices}; memory out: {out}
               i: i64 = global_id x; to: i64 = load indices[i * 8]; value: i64 = load out[i * 8]
               inside: bool = ult to, i; check inside site 0; store out[to * 8], value }}"
        ));
        gpu::lower(&gather, &ROOMY).kernel.to_string().matches("volatile_load").count()
    };
    assert_eq!(volatile_loads("global", "global"), 1);
    assert_eq!(volatile_loads("global disjoint", "global"), 0);
    assert_eq!(volatile_loads("global", "global disjoint"), 1);
}

#[test]
fn a_bound_of_an_index_is_volatile_and_other_compared_data_is_not() {
    let walk = kernel(
        "kernel k range 1 { param len: i64; memory data: global; var k: i64
           zero: i64 = const 0; one: i64 = const 1; len: i64 = param len
           most: i64 = load data[zero * 8]; end: i64 = load data[one * 8]
           fits: bool = ule most, len; below: bool = ule end, most; both: bool = and fits, below
           if both { loop walk {
             at: i64 = get k; done: bool = ule end, at; if done { break walk }
             old: i64 = load data[at * 8]; small: bool = ult old, one
             if small { store data[at * 8], one }
             next: i64 = add at, one; set k, next
           } } }",
    );
    let lowered = gpu::lower(&walk, &ROOMY).kernel;
    assert_eq!([count(&lowered, "volatile_load"), count(&lowered, "load")], [2, 1], "{lowered}");
}

#[test]
fn an_index_stays_volatile_when_a_variant_loses_the_stores_beside_it() {
    let gather = kernel(
        "kernel k range 1 { param from: i64; memory indices: global; memory out: global
           i: i64 = global_id x; from: i64 = param from; to: i64 = load indices[i * 8]
           inside: bool = ult to, from; check inside site 0; store out[to * 8], i
           late: bool = ule from, i; if late { store indices[i * 8], i } }",
    );
    let specialiser = Specialiser::new(gather, Options::default());
    assert_eq!(specialiser.written_arguments(), 0b11);
    let variant = specialiser.select(
        &Geometry { global: [64, 1, 1], local: None },
        &[64],
        Placement::disjoint(0b11),
    );
    let special = specialiser.kernel(variant);
    assert_eq!(count(&special, "store"), 1, "{special}");
    assert_eq!(count(&gpu::lower(&special, &ROOMY).kernel, "volatile_load"), 1);
}

#[test]
fn only_the_first_item_to_fail_writes_the_slot() {
    let fails = kernel("kernel k range 1 { no: bool = const false; check no site 0 }");
    let mut lowered = gpu::lower(&fails, &ROOMY);
    // Each claim now adds one, so the word counts its writers.
    walk_mut(&mut lowered.kernel.body, &mut |statement| {
        if let Instruction::Let(_, Op::Atomic(action, ..)) = &mut statement.instruction
            && let AtomicOp::Swap(one) = *action
        {
            *action = AtomicOp::Update(BinaryOp::Add, one);
        }
    });
    let slot = vec![Argument::Global(vec![0; gpu::FAILURE_BYTES]), Argument::Global(vec![0; 8])];
    let geometry = Geometry { global: [64, 1, 1], local: Some([1; 3]) };
    let launch =
        Launch { geometry, scalars: vec![64; lowered.kernel.params.len()], arguments: slot };
    assert_eq!(words(&interpret(&lowered.kernel, &launch).unwrap().arguments[1])[0], 1);
}

#[test]
fn plans_cover_any_range_within_the_limits() {
    let lowered = gpu::lower(&kernel("kernel k range 3 { }"), &ROOMY);
    assert!(!lowered.layout.can_fail());
    assert!(
        !lowered
            .kernel
            .contains(|instruction| matches!(instruction, Instruction::Let(_, Op::Atomic(..))))
    );
    for global in [[1, 1, 1], [1 << 40, 1, 1], [3, 100_000_007, 1], [258, 258, 1], [1, 1, 1 << 24]]
    {
        let (mut items, wanted) = (0, global.iter().product::<u64>());
        for piece in lowered.layout.plan(&Geometry { global, local: None }, &CUDA) {
            assert!(piece.group_size.iter().product::<u64>() <= CUDA.max_group_size);
            for axis in 0..3 {
                assert!(piece.group_size[axis] <= CUDA.max_group_extents[axis]);
                assert!((1..=CUDA.max_groups[axis]).contains(&piece.groups[axis]));
            }
            items += piece.groups.iter().chain(&piece.group_size).product::<u64>();
        }
        assert!((wanted..=wanted * 3 / 2).contains(&items), "{items} items for {global:?}");
    }
}
