//! PTX that syclone did not generate.

use syclone_backends::{Argument, Error, ForeignCode, NoCache};
use syclone_ir::{Constant, Type};

use crate::driver::on_driver;
use crate::rig::{Rig, launch, range, whole};

/// `out[i] += i * factor`, by way of `extern __shared__` memory.
const SCALE: &str = "// .entry comment()
.version 7.0
.target sm_52
.address_size 64
.extern .shared .align 8 .b8 scratch[];
.visible .entry scale(.param .u64 out, .param .u32 factor) {
    .reg .b32 %r<6>;
    .reg .b64 %rd<4>;
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
    mad.lo.s32 %r3, %r0, %r1, %r2;
    ld.param.u32 %r4, [factor];
    mul.wide.u32 %rd0, %r3, %r4;
    mov.u32 %r5, scratch; mad.lo.s32 %r5, %r2, 8, %r5;
    st.shared.u64 [%r5], %rd0; ld.shared.u64 %rd1, [%r5];
    ld.param.u64 %rd2, [out]; mad.wide.u32 %rd3, %r3, 8, %rd2;
    red.global.add.u64 [%rd3], %rd1;
}";

#[test]
fn a_foreign_kernel_gets_blocks_that_divide_its_range_and_checked_arguments() {
    on_driver("max_grid=50", || {
        let rig = Rig::open(0, false).unwrap();
        let module = rig.context.load(ForeignCode::Ptx(SCALE), &NoCache).unwrap();
        assert_eq!(module.kernel_names(), ["scale"]);
        assert!(matches!(module.kernel("comment"), Err(Error::InvalidArgument(_))));
        let (scale, memory) = (module.kernel("scale").unwrap(), rig.words(&[0; 771]).unwrap());
        drop(module);

        let by = |ty| Argument::Scalar(Constant::new(ty, 3));
        let arguments = [whole(&memory), by(Type::I32), Argument::Local { bytes: 2048 }];
        assert_eq!(rig.run(launch(&scale, range([770, 1, 1]), &[], &arguments)), Ok(None));
        assert!(rig.read(&memory, 771).unwrap().into_iter().eq((0..770).map(|i| 3 * i).chain([0])));

        let refusal = |items, arguments: &[Argument<'_>]| {
            rig.run(launch(&scale, range([items, 1, 1]), &[], arguments)).unwrap_err().to_string()
        };
        assert!(refusal(1, &arguments[..1]).ends_with("[8, 4] bytes, but was given [8]"));
        assert!(refusal(1, &[whole(&memory), by(Type::I64)]).ends_with("was given [8, 8]"));
        assert!(refusal(769, &arguments).starts_with("foreign code cannot be split"));
    });
}

#[test]
fn refused_ptx_gives_the_drivers_log() {
    on_driver("", || {
        let rig = Rig::open(0, false).unwrap();
        let refusal = |from, to| {
            rig.context.load(ForeignCode::Ptx(&SCALE.replace(from, to)), &NoCache).err().unwrap()
        };
        assert!(
            matches!(refusal("mul.wide", "mul.far"), Error::Build(log) if log.contains("line 12: mul.far"))
        );
        assert!(matches!(refusal("7.0", "9.9"), Error::Build(log) if log.contains("too new")));
        assert!(matches!(refusal("7.0", "\0"), Error::InvalidArgument(_)));
    });
}
