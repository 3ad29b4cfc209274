//! Opcodes, and the encoding of one instruction.

use crate::vector::Kind;

/// All of an instruction but its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    vex: bool,
    /// Whether it works on vector registers, and so takes EVEX with AVX-512.
    simd: bool,
    /// None, `66`, `F3` or `F2`, numbered as in VEX.
    prefix: u8,
    /// None, `0F`, `0F 38` or `0F 3A`, numbered as in VEX.
    map: u8,
    byte: u8,
    wide: bool,
    /// EVEX's W, which also marks the 64-bit lanes that VEX leaves to the opcode.
    quad: bool,
    /// Whether it works on whole registers.
    long: bool,
    /// Whether registers 4 to 7 stand for low bytes, which takes a REX prefix.
    bytes: bool,
    lock: bool,
    /// With EVEX, whether the operand in memory is one element that stands for all lanes.
    broadcast: bool,
}

const fn legacy(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode {
        vex: false,
        simd: false,
        quad: false,
        prefix,
        map,
        byte,
        wide: false,
        long: false,
        bytes: false,
        lock: false,
        broadcast: false,
    }
}

const fn vex(prefix: u8, map: u8, byte: u8, long: bool) -> Opcode {
    Opcode { vex: true, long, ..legacy(prefix, map, byte) }
}

const fn xmm(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { simd: true, ..vex(prefix, map, byte, false) }
}

const fn ymm(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { long: true, ..xmm(prefix, map, byte) }
}

impl Opcode {
    /// The 64-bit form, if `wide`.
    pub const fn wide(self, wide: bool) -> Self {
        Self { wide, quad: wide, ..self }
    }

    pub const fn broadcasting(self) -> Self {
        Self { broadcast: true, ..self }
    }

    /// The form for the low 16 bytes of registers.
    pub const fn short(self) -> Self {
        Self { long: false, ..self }
    }

    const fn quad(self) -> Self {
        Self { quad: true, ..self }
    }

    /// From the form for vectors of `F32` to that for `kind`, where the prefix tells them apart.
    pub const fn floats(self, kind: Kind) -> Self {
        Self {
            prefix: kind.is_wide() as u8 + if kind.vector { 0 } else { 2 },
            quad: kind.is_wide(),
            long: kind.vector,
            ..self
        }
    }

    /// The opcode `distance` further on, as for a condition.
    pub const fn plus(self, distance: u8) -> Self {
        Self { byte: self.byte + distance, ..self }
    }
}

macro_rules! opcodes {
    ($list:ident: $($name:ident = $opcode:expr;)*) => {
        $(pub const $name: Opcode = $opcode;)*

        /// Each opcode with its name, which starts with its mnemonic.
        #[cfg(test)]
        pub const $list: &[(&str, Opcode)] = &[$((stringify!($name), $name)),*];
    };
}

opcodes! { COMMON:
    ADD_TO_MEMORY = legacy(0, 0, 0x01);
    OR = legacy(0, 0, 0x0b);
    AND = legacy(0, 0, 0x23);
    SUB = legacy(0, 0, 0x2b);
    XOR = legacy(0, 0, 0x33);
    CMP = legacy(0, 0, 0x3b);
    ADD_GROUP = legacy(0, 0, 0x81);
    ADD_GROUP_SHORT = legacy(0, 0, 0x83);
    ROL_GROUP = legacy(0, 0, 0xc1);
    TEST_GROUP = legacy(0, 0, 0xf7);
    TEST = legacy(0, 0, 0x85);
    IMUL = legacy(0, 1, 0xaf);
    IMUL_IMMEDIATE = legacy(0, 0, 0x69);
    LEA = legacy(0, 0, 0x8d);
    MOV = legacy(0, 0, 0x8b);
    MOV_IMMEDIATE = legacy(0, 0, 0xc7);
    MOV_STORE = legacy(0, 0, 0x89);
    MOV_STORE_8 = Opcode { bytes: true, ..legacy(0, 0, 0x88) };
    MOV_STORE_16 = legacy(1, 0, 0x89);
    MOVSXD = legacy(0, 0, 0x63).wide(true);
    MOVZX_8 = Opcode { bytes: true, ..legacy(0, 1, 0xb6) };
    MOVZX_16 = legacy(0, 1, 0xb7);
    CMOVO = legacy(0, 1, 0x40);
    SETO = Opcode { bytes: true, ..legacy(0, 1, 0x90) };
    POPCNT = legacy(2, 1, 0xb8);
    TZCNT = legacy(2, 1, 0xbc);
    LZCNT = legacy(2, 1, 0xbd);
    XCHG = legacy(0, 0, 0x87);
    XADD = Opcode { lock: true, ..legacy(0, 1, 0xc1) };
    CMPXCHG = Opcode { lock: true, ..legacy(0, 1, 0xb1) };
    PREFETCHNTA_GROUP = legacy(0, 1, 0x18);
    SHLX = vex(1, 2, 0xf7, false);
    SARX = vex(2, 2, 0xf7, false);
    SHRX = vex(3, 2, 0xf7, false);
    MULX = vex(3, 2, 0xf6, false);

    VMOVUPS = ymm(0, 1, 0x10);
    VMOVUPS_QUAD = xmm(0, 1, 0x10);
    VUNPCKLPS = ymm(0, 1, 0x14);
    VUNPCKHPS = ymm(0, 1, 0x15);
    VMOVUPS_STORE = ymm(0, 1, 0x11);
    VMOVNTPS_HALF = xmm(0, 1, 0x2b);
    VMOVNTPS = ymm(0, 1, 0x2b);
    VMOVD_IN = xmm(1, 1, 0x6e);
    VMOVD_OUT = xmm(1, 1, 0x7e);
    VPGATHERDD = ymm(1, 2, 0x90);
    VPERMD = ymm(1, 2, 0x36);
    VBROADCASTSS = ymm(1, 2, 0x18);
    VBROADCASTSD = ymm(1, 2, 0x19).quad();

    VSQRTPS = ymm(0, 1, 0x51);
    VADDPS = ymm(0, 1, 0x58);
    VMULPS = ymm(0, 1, 0x59);
    VSUBPS = ymm(0, 1, 0x5c);
    VMINPS = ymm(0, 1, 0x5d);
    VDIVPS = ymm(0, 1, 0x5e);
    VMAXPS = ymm(0, 1, 0x5f);
    VCMPPS = ymm(0, 1, 0xc2);
    VUCOMISS = xmm(0, 1, 0x2e);
    VUCOMISD = xmm(1, 1, 0x2e).quad();
    VROUNDPS = ymm(1, 3, 0x08);
    VROUNDPD = ymm(1, 3, 0x09).quad();
    VFMADD213PS = ymm(1, 2, 0xa8);
    VFMADD213SS = xmm(1, 2, 0xa9);
    VFMADD231PS = ymm(1, 2, 0xb8);
    VFMADD231SS = xmm(1, 2, 0xb9);

    VCVTPS2PD = ymm(0, 1, 0x5a);
    VCVTDQ2PS = ymm(0, 1, 0x5b);
    VCVTTPS2DQ = ymm(2, 1, 0x5b);
    VCVTDQ2PD = ymm(2, 1, 0xe6);
    VCVTTPD2DQ = ymm(1, 1, 0xe6).quad();
    VCVTSI2SS = xmm(2, 1, 0x2a);
    VCVTTSS2SI = xmm(2, 1, 0x2c);
    VPMOVSXBD = ymm(1, 2, 0x21);
    VPMOVSXWD = ymm(1, 2, 0x23);
    VPMOVZXBD = ymm(1, 2, 0x31);
    VPMOVZXWD = ymm(1, 2, 0x33);
    VPMOVZXDQ = ymm(1, 2, 0x35);
    VPMOVSXDQ = ymm(1, 2, 0x25);

    VPAND = ymm(1, 1, 0xdb);
    VPOR = ymm(1, 1, 0xeb);
    VPXOR = ymm(1, 1, 0xef);
    VPADDD = ymm(1, 1, 0xfe);
    VPADDQ = ymm(1, 1, 0xd4).quad();
    VPSUBD = ymm(1, 1, 0xfa);
    VPSUBQ = ymm(1, 1, 0xfb).quad();
    VPMULLD = ymm(1, 2, 0x40);
    VPMULUDQ = ymm(1, 1, 0xf4).quad();
    VPMINSD = ymm(1, 2, 0x39);
    VPMINUD = ymm(1, 2, 0x3b);
    VPMAXSD = ymm(1, 2, 0x3d);
    VPMAXUD = ymm(1, 2, 0x3f);
    VPSRLVD = ymm(1, 2, 0x45);
    VPSRAVD = ymm(1, 2, 0x46);
    VPSLLVD = ymm(1, 2, 0x47);
    VPSRLD_GROUP = ymm(1, 1, 0x72);
    VPSRLQ_GROUP = ymm(1, 1, 0x73).quad();
}

opcodes! { AVX2:
    VMOVUPS_STORE_HALF = xmm(0, 1, 0x11);
    VMOVQ_STORE = xmm(1, 1, 0xd6).quad();
    VMOVMSKPS = ymm(0, 1, 0x50);
    VMASKMOVPS = ymm(1, 2, 0x2c);
    VMASKMOVPS_STORE = ymm(1, 2, 0x2e);
    VINSERTF128 = ymm(1, 3, 0x18);
    VEXTRACTF128 = ymm(1, 3, 0x19);
    VSHUFPS = ymm(0, 1, 0xc6);
    VPERM2F128 = ymm(1, 3, 0x06);
    VPERMQ = ymm(1, 3, 0x00).wide(true);
    VPACKUSDW = xmm(1, 2, 0x2b);
    VPACKUSWB = xmm(1, 1, 0x67);
    VPACKUSDW_WHOLE = ymm(1, 2, 0x2b);
    VPACKUSWB_WHOLE = ymm(1, 1, 0x67);
    VPBLENDD = ymm(1, 3, 0x02);
    VBLENDVPS = ymm(1, 3, 0x4a);
    VPCMPEQD = ymm(1, 1, 0x76);
    VPCMPEQQ = ymm(1, 2, 0x29);
    VPCMPGTD = ymm(1, 1, 0x66);
    VPCMPGTQ = ymm(1, 2, 0x37);
}

opcodes! { AVX512:
    KMOVW = vex(0, 1, 0x90, false);
    KMOVW_STORE = vex(0, 1, 0x91, false);
    KMOVW_IN = vex(0, 1, 0x92, false);
    KMOVW_OUT = vex(0, 1, 0x93, false);
    KMOVB_OUT = vex(1, 1, 0x93, false);
    KNOTW = vex(0, 1, 0x44, false);
    KANDW = vex(0, 1, 0x41, true);
    KORW = vex(0, 1, 0x45, true);
    KXORW = vex(0, 1, 0x47, true);
    KUNPCKBW = vex(1, 1, 0x4b, true);
    KUNPCKWD = vex(0, 1, 0x4b, true);
    KMOVD_OUT = vex(3, 1, 0x93, false);
    KSHIFTRW = vex(1, 3, 0x30, false).wide(true);
    VPMOVM2D = ymm(2, 2, 0x38);
    VPMOVD2M = ymm(2, 2, 0x39);
    VPCMPD = ymm(1, 3, 0x1f);
    VPCMPUD = ymm(1, 3, 0x1e);
    VBLENDMPS = ymm(1, 2, 0x65);
    VPBROADCASTD = ymm(1, 2, 0x7c);
    VINSERTF32X8 = ymm(1, 3, 0x1a);
    VEXTRACTF32X8 = ymm(1, 3, 0x1b);
    VEXTRACTF32X4 = ymm(1, 3, 0x19);
    VINSERTF32X4 = ymm(1, 3, 0x18);
    VPSCATTERDD = ymm(1, 2, 0xa0);
    VPERMI2D = ymm(1, 2, 0x76);
    VPMOVDB = ymm(2, 2, 0x31);
    VPMOVDW = ymm(2, 2, 0x33);
    VPMOVQD = ymm(2, 2, 0x35);
    VCVTQQ2PD = ymm(2, 1, 0xe6).quad();
    VCVTTPD2QQ = ymm(1, 1, 0x7a).quad();
}

/// The operand that may be in memory, with registers named by `R`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm<R> {
    Register(R),
    Memory {
        base: R,
        index: Option<R>,
        scale: u8,
        offset: i32,
    },
    /// An entry of the constant pool.
    Pool(u32),
}

/// The bytes after the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate<R> {
    None,
    Byte(u8),
    Word(i32),
    /// A fourth register.
    Register(R),
}

/// An instruction with a ModRM byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding<R> {
    pub opcode: Opcode,
    /// A register, or more of the opcode.
    pub reg: R,
    /// VEX's extra register, which is zero if it is unused.
    pub extra: R,
    pub rm: Rm<R>,
    pub immediate: Immediate<R>,
    /// With AVX-512, the lanes that it works on.
    pub mask: Option<Mask<R>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mask<R> {
    pub register: R,
    /// Whether the other lanes of the result become zero.
    pub zeroing: bool,
}

impl<R> Encoding<R> {
    pub fn byte(self, byte: u8) -> Self {
        Self { immediate: Immediate::Byte(byte), ..self }
    }

    pub fn word(self, word: i32) -> Self {
        Self { immediate: Immediate::Word(word), ..self }
    }

    pub fn masked(self, register: R, zeroing: bool) -> Self {
        Self { mask: Some(Mask { register, zeroing }), ..self }
    }

    pub fn map<S>(self, mut f: impl FnMut(R) -> S) -> Encoding<S> {
        let (reg, extra) = (f(self.reg), f(self.extra));
        let rm = match self.rm {
            Rm::Register(register) => Rm::Register(f(register)),
            Rm::Memory { base, index, scale, offset } => {
                Rm::Memory { base: f(base), index: index.map(&mut f), scale, offset }
            }
            Rm::Pool(entry) => Rm::Pool(entry),
        };
        let immediate = match self.immediate {
            Immediate::None => Immediate::None,
            Immediate::Byte(byte) => Immediate::Byte(byte),
            Immediate::Word(word) => Immediate::Word(word),
            Immediate::Register(register) => Immediate::Register(f(register)),
        };
        let mask =
            self.mask.map(|Mask { register, zeroing }| Mask { register: f(register), zeroing });
        Encoding { opcode: self.opcode, reg, extra, rm, immediate, mask }
    }
}

impl Encoding<u8> {
    /// Appends the instruction. For a pool entry, gives the position of a displacement to fill in.
    pub fn write(self, out: &mut Vec<u8>, avx512: bool) -> Option<usize> {
        let Opcode { vex, simd, quad, prefix, map, byte, wide, long, bytes, lock, broadcast } =
            self.opcode;
        let (index, base) = match self.rm {
            Rm::Register(register) => (0, register),
            Rm::Memory { base, index, .. } => (index.unwrap_or(0), base),
            Rm::Pool(_) => (0, 0),
        };
        let high = (self.reg & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3;
        let evex = avx512 && simd;
        if evex {
            // The fifth bit of a register goes where an index's fourth would, and that of a gather's
            // index where the extra register's would.
            let (high, Mask { register, zeroing }) = (
                high | (base & 16) >> 3,
                self.mask.unwrap_or(Mask { register: 0, zeroing: false }),
            );
            out.extend([
                0x62,
                (!high & 7) << 5 | !self.reg & 16 | map,
                u8::from(quad) << 7 | (!self.extra & 15) << 3 | 4 | prefix,
                u8::from(zeroing) << 7
                    | u8::from(long) << 6
                    | u8::from(broadcast) << 4
                    | (!(self.extra | index) & 16) >> 1
                    | register,
            ]);
        } else if vex {
            let last = u8::from(wide) << 7 | (!self.extra & 15) << 3 | u8::from(long) << 2 | prefix;
            if high & 3 == 0 && map == 1 && !wide {
                out.extend([0xc5, (!high & 4) << 5 | last]);
            } else {
                out.extend([0xc4, (!high & 7) << 5 | map, last]);
            }
        } else {
            let rex = u8::from(wide) << 3 | high;
            out.extend(lock.then_some(0xf0));
            out.extend([None, Some(0x66), Some(0xf3), Some(0xf2)][usize::from(prefix)]);
            let low_byte = bytes && (self.reg >= 4 || matches!(self.rm, Rm::Register(4..)));
            out.extend((rex != 0 || low_byte).then_some(0x40 | rex));
            out.extend((map == 1).then_some(0x0f));
        }
        out.push(byte);

        let reg = (self.reg & 7) << 3;
        let mut displacement = None;
        match self.rm {
            Rm::Register(register) => out.push(0xc0 | reg | register & 7),
            Rm::Memory { base, index, scale, offset } => {
                let (mode, length) = match offset {
                    0 if base & 7 != 5 => (0x00, 0),
                    // EVEX scales a short displacement by a size that depends on the instruction.
                    -128..128 if !evex => (0x40, 1),
                    _ => (0x80, 4),
                };
                if index.is_some() || base & 7 == 4 {
                    let scaled = (scale.ilog2() as u8) << 6 | (index.unwrap_or(4) & 7) << 3;
                    out.extend([mode | reg | 4, scaled | base & 7]);
                } else {
                    out.push(mode | reg | base & 7);
                }
                out.extend(&offset.to_le_bytes()[..length]);
            }
            Rm::Pool(_) => {
                displacement = Some(out.len() + 1);
                out.extend([reg | 5, 0, 0, 0, 0]);
            }
        }
        match self.immediate {
            Immediate::None => {}
            Immediate::Byte(byte) => out.push(byte),
            Immediate::Word(word) => out.extend(word.to_le_bytes()),
            Immediate::Register(register) => out.push(register << 4),
        }
        displacement
    }
}
