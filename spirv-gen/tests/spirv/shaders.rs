//! Compute shaders for Vulkan: validity, modes and the interface.

use rspirv::binary::Assemble;
use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel,
    StorageClass,
};
use syclone_ir::gpu::{Features, Floats, Limits, Quirks, Source};
use syclone_ir::testing::{Case, Repertoire};
use syclone_ir::{Geometry, Kernel};
use syclone_spirv_gen::Unsupported;
use syclone_spirv_gen::foreign::{Parameter, inspect, inspect_shaders};
use syclone_spirv_gen::vulkan::{Compiled, FloatControls, Target, compile, probe};

use crate::judges::{text, validate_for};
use crate::kernel;
use crate::modules::every_feature;

/// A device that needs every remedy, and has nothing optional but types.
const POOR: Target = Target {
    features: Features::VULKAN,
    quirks: Quirks {
        folds_float_zeros: true,
        misrounds_mul_add: Floats::BOTH,
        misrounds_quotients: Floats::BOTH,
        misrounds_roots: Floats::BOTH,
        misrounds_to_whole: Floats::BOTH,
        ..Quirks::LAVAPIPE
    },
    push_constant_bytes: 32,
    max_allocation: u64::MAX,
    floats: [FloatControls { keeps_denormals: false, ..FloatControls::ALL }; 2],
    spoils_estimates: true,
};

fn valid(kernel: &Kernel, target: &Target) -> Compiled {
    let compiled = compile(kernel, target).unwrap();
    validate_for("vulkan1.2", &compiled.bytes);
    compiled
}

#[test]
fn every_feature_is_valid() {
    let endless = [
        "",
        "loop l { }",
        "scope s { break s }; barrier",
        "loop l { loop m { break l } }",
        "fence seq_cst",
    ]
    .map(|body| kernel(&format!("kernel k groups 1 {{ {body} }}")));
    for kernel in [every_feature("f32", "i32"), every_feature("f64", "i64")].iter().chain(&endless)
    {
        valid(kernel, &Target::DISCRETE);
        valid(kernel, &POOR);
    }
}

#[test]
fn random_kernels_are_valid() {
    for seed in 0..80 {
        let case = Case::random(seed, &Repertoire::default());
        let kernel = if seed % 2 == 0 { case.kernel } else { case.specialised() };
        valid(&kernel, if seed % 3 == 0 { &POOR } else { &Target::DISCRETE });
    }
}

#[test]
fn only_fast_products_and_quotients_may_be_rewritten() {
    let body = "a: f32 = param p; b: f32 = fmul a, a; c: f32 = fast_add b, a; c: f32 = fast_mul c, a; d: f32 = mul_add a, b, c";
    let kernel = kernel(&format!("kernel k range 1 {{ param p: f32; {body} }}"));
    let module = text(&valid(&kernel, &Target::DISCRETE).bytes);
    assert_eq!(module.matches("NoContraction").count(), 3);
    for mode in ["RoundingModeRTE", "SignedZeroInfNanPreserve", "DenormPreserve"] {
        assert!(module.contains(&format!("{mode} 32")) && !module.contains(&format!("{mode} 64")));
    }
    assert!(!text(&valid(&kernel, &POOR).bytes).contains("DenormPreserve"));
}

#[test]
fn what_a_device_lacks_is_refused() {
    let refusal = |features| {
        compile(&every_feature("f64", "i64"), &Target { features, ..Target::DISCRETE }).err()
    };
    assert_eq!(refusal(Features { f64: false, ..Features::VULKAN }), Some(Unsupported::F64));
    assert_eq!(
        refusal(Features { atomics_64: false, ..Features::VULKAN }),
        Some(Unsupported::Atomics64)
    );
    let features = Features { f64: false, atomics_64: false, ..Features::VULKAN };
    valid(&every_feature("f32", "i32"), &Target { features, ..POOR });
}

#[test]
fn words_past_the_push_constants_overflow_into_memory() {
    let kernel = kernel(
        "kernel k groups 1 { param p: i16; memory a: global; memory tile: local; memory b: global
           memory table: constant #0102 align 2; i: i64 = local_id x; x: i16 = load table[i * 2]
           y: i16 = param p; store tile[i * 2], x; store a[i * 2], y; store b[i * 2], y }",
    );
    let with_room =
        |push_constant_bytes| valid(&kernel, &Target { push_constant_bytes, ..Target::DISCRETE });
    let (roomy, tight) = (with_room(32), with_room(24));
    assert_eq!([&roomy, &tight].map(|it| it.interface.overflow()), [None, Some(2)]);
    assert_eq!(inspect_shaders(&tight.bytes).unwrap().kernels[0].offsets, [0, 8, 16]);

    let interface = &roomy.interface;
    let limits = Limits { max_group_size: 8, max_group_extents: [8; 3], max_groups: [8; 3] };
    let geometry = Geometry { global: [8, 1, 1], local: Some([4, 1, 1]) };
    let piece = interface.layout.plan(&geometry, &limits).next().unwrap();
    let locate = |source| match source {
        Source::Argument(position) => 100 + position as u64..110,
        _ => 0..0,
    };
    assert_eq!(Vec::from_iter(interface.words(&[7], &piece, 900, locate)), [100, 102, 7, 900]);
    let sized = valid(&kernel, &Target { quirks: Quirks::LAVAPIPE, ..Target::DISCRETE }).interface;
    assert_eq!(Vec::from_iter(sized.words(&[7], &piece, 900, locate)), [100, 10, 102, 8, 7, 900]);
    assert_eq!(
        Vec::from_iter(interface.constants(piece.group_size, |position| 9 * position)),
        [4, 1, 1, 5]
    );
    assert_eq!(interface.tables[..2], [1, 2]);
}

#[test]
fn sub_groups_are_the_devices_own_where_it_has_them_and_rows_are_made_of_them() {
    let is_native = |(size, target): (&str, &Target)| {
        let kernel = kernel(&format!(
            "kernel lanes groups 2 size {size} 1 {{ memory m: global align 16; memory slots: local
               exchange slots; i: i64 = global_id x; x: f32 = load m[i * 8]
               x: f32 = sub_group_scan fadd x; store m[i * 8], x }}"
        ));
        let Compiled { bytes, interface } = valid(&kernel, target);
        let is_native = text(&bytes).contains("OpGroupNonUniformShuffle");
        assert_eq!(interface.sub_group_size, is_native.then_some(32));
        assert_eq!(text(&bytes).contains("OpControlBarrier"), !is_native);
        is_native
    };
    let cases = [("64 2", &Target::DISCRETE), ("16 4", &Target::DISCRETE), ("64 2", &POOR)];
    assert_eq!(cases.map(is_native), [true, false, false]);
}

#[test]
fn a_shaders_signature_is_read_from_its_push_constants() {
    let kernel = kernel(
        "kernel k groups 1 size 8 1 1 { memory m: global; i: i64 = local_id x; store m[i * 8], i }",
    );
    let bytes = valid(&kernel, &Target::DISCRETE).bytes;
    let shader = &inspect_shaders(&bytes).unwrap().kernels[0];
    assert_eq!(shader.signature.parameters, [Parameter::Scalar { bytes: 8 }]);
    assert_eq!((shader.group_size, shader.group_size_ids), ([8, 1, 1], [0, 1, 2].map(Some)));
    assert!(inspect(&bytes).unwrap_err().to_string().contains("not in the OpenCL flavour"));
    let error = inspect_shaders(&syclone_spirv_gen::dump(&kernel)).unwrap_err();
    assert!(error.to_string().contains("not in Vulkan's flavour"));

    let mut rng = fastrand::Rng::with_seed(1);
    let refused = (0..3000).filter(|_| {
        let mut damaged = bytes.clone();
        damaged[rng.usize(..bytes.len() / 4) * 4] = rng.u8(..);
        inspect_shaders(&damaged).is_err()
    });
    assert!(refused.count() > 1500);
}

#[test]
fn deep_branches_are_dissolved_and_deep_loops_refused() {
    let nest = |depth, level: fn(String, usize) -> String| {
        let nest = (0..depth).fold("store m[i * 8], i".to_owned(), level);
        kernel(&format!(
            "kernel k groups 1 {{ memory m: global; i: i64 = local_id x; c: bool = eq i, i; {nest} }}"
        ))
    };
    valid(&nest(200, |inner, _| format!("if c {{ {inner} }}")), &Target::DISCRETE);
    let loops = nest(80, |inner, n| format!("for l{n} j: i64 in i {{ {inner} }}"));
    assert_eq!(compile(&loops, &Target::DISCRETE).err(), Some(Unsupported::Nesting(80)));
    let rusticl = syclone_ir::gpu::Target { features: Features::OPENCL, quirks: Quirks::RUSTICL };
    assert_eq!(syclone_spirv_gen::compile(&loops, &rusticl).err(), Some(Unsupported::Nesting(80)));
}

#[test]
fn a_driver_that_runs_nothing_is_unfit_whatever_the_remedies() {
    let mut launches = 0;
    let idle = |compiled: &Compiled, _: &Geometry, _: &mut [u8]| {
        validate_for("vulkan1.2", &compiled.bytes);
        launches += 1;
        Ok::<_, ()>(())
    };
    let findings = probe::examine(&Target::DISCRETE, idle).unwrap();
    assert_eq!(launches, 7);
    assert_eq!(probe::Findings::from_bytes(&findings.to_bytes()), Some(findings));
    let reason = findings.apply(Target::DISCRETE).unwrap_err().to_string();
    assert!(reason.contains("`f32` arithmetic") && reason.contains("division"), "{reason}");
}

/// As a compiler of GLSL writes one: with a fixed size of group, and one block of an address and a float.
fn foreign_shader(class: StorageClass) -> Vec<u8> {
    let mut code = rspirv::dr::Builder::new();
    code.memory_model(AddressingModel::PhysicalStorageBuffer64, MemoryModel::GLSL450);
    let (void, float) = (code.type_void(), code.type_float(32, None));
    let address = code.type_pointer(None, StorageClass::PhysicalStorageBuffer, float);
    let block = code.type_struct([address, float]);
    for (member, offset) in [(0, 0u32), (1, 12)] {
        code.member_decorate(block, member, Decoration::Offset, [offset.into()]);
    }
    let pointer = code.type_pointer(None, class, block);
    let (variable, signature) =
        (code.variable(pointer, None, class, None), code.type_function(void, []));
    let main = code.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    code.begin_block(None).and_then(|_| code.ret()).and_then(|()| code.end_function()).unwrap();
    code.entry_point(ExecutionModel::GLCompute, main, "main", [variable]);
    code.execution_mode(main, ExecutionMode::LocalSize, [8, 4, 1]);
    code.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_foreign_shader_takes_addresses_and_no_descriptors() {
    let shader = &inspect_shaders(&foreign_shader(StorageClass::PushConstant)).unwrap().kernels[0];
    assert_eq!(shader.signature.parameters, [Parameter::Global, Parameter::Scalar { bytes: 4 }]);
    assert_eq!((&shader.offsets[..], shader.group_size), (&[0, 12][..], [8, 4, 1]));
    assert_eq!(shader.group_size_ids, [None; 3]);
    let error = inspect_shaders(&foreign_shader(StorageClass::StorageBuffer)).unwrap_err();
    assert!(error.to_string().contains("`main` uses descriptors"), "{error}");
}
