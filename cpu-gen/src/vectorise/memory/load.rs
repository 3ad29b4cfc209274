//! Loads: of one scalar, of whole or masked registers, or of each lane apart.

use syclone_ir::{Address, Space, Type};

use super::Access;
use crate::vector::{Kind, Op, Place, Regs};
use crate::vectorise::Vectoriser;
use crate::vectorise::form::Form;

impl Vectoriser<'_> {
    pub fn load(&mut self, address: Address, ty: Type) -> Form {
        let access = self.locate(address, ty);
        if let Form::Uniform(index) = access.index {
            let mut place = self.element(access, index);
            self.prefetch_later_row(address.memory, place);
            if self.kernel.memories[address.memory].space == Space::Local {
                // Neighbours share the sum, and arithmetic absorbs a load with no index for free.
                let base = self.b.address(Place { offset: 0, ..place });
                place = Place { base, index: None, scale: 1, ..place };
            }
            return Form::Uniform(self.b.access(Op::Load(place, ty), Kind::scalar(ty)));
        }
        if let Some((first, step)) = self.strided(access) {
            self.prefetch(address.memory, first, step);
        }
        let kind = Kind::vector(ty);
        let consecutive =
            if self.masks_freely(access, ty) { None } else { self.consecutive(access, ty) };
        Form::vector(match consecutive {
            Some((first, test)) => self.either(
                test,
                |this| {
                    let loads = this.places(first, ty).map(|at| Op::Load(at, ty));
                    loads.map(|load| this.load_register(address.memory, load, kind)).collect()
                },
                |this| this.load_apart(access, ty),
            ),
            None => self.load_apart(access, ty),
        })
    }

    fn load_apart(&mut self, access: Access, ty: Type) -> Regs {
        if let Some(first) = self.maskable(access, ty) {
            let masks = self.masks(Form::Bits(self.mask()), ty);
            let loads =
                self.places(first, ty).zip(&*masks).map(|(at, &mask)| Op::MaskedLoad(at, mask, ty));
            return loads.map(|load| self.b.access(load, Kind::vector(ty))).collect();
        }
        if let Some(regs) =
            self.strided(access).and_then(|(first, step)| self.load_strided(first, step, ty))
        {
            return regs;
        }
        if self.target.has_masked_access() && access.small {
            // Even a slow gather is level with that many loads of an index and an element.
            let is_wide =
                self.register_lanes(ty) > 8 && !matches!(access.index, Form::Affine { .. });
            if self.variant.gathers || is_wide {
                return self.gather(access, ty);
            } else if !self.b.is_cold() {
                return self.collect(access, ty);
            }
        }
        let loaded = self.each_place(access, [], Some(ty), |this, place, []| {
            this.b.access(Op::Load(place, ty), Kind::scalar(ty))
        });
        self.regs(loaded)
    }
}
