//! A block in which references, slices and iterators move between variables, in loops and branches.
//!
//! Each borrow lasts for the whole block, so the borrow checker accepts the steps in any order.

use super::types::Type;
use super::{Generator, Variable};

/// `first`, `second` and `third` are changed through these. `fixed` and `other` are only read.
const VARIABLES: &str =
    "let (mut front, mut back): (&mut [#T], &mut [#T]) = (&mut first, &mut second);
    let (mut spare, mut one, mut tally) = (Some(&mut third[..]), &mut lone, Tally::new(&fixed));
    let (mut seen, mut before, mut item): (&[#T], Option<&[#T]>, &#T) = (&fixed, None, &other[0]);
    let (mut items, mut range) = (other.iter().chain(&fixed[1..]), 0..9usize);";

/// One to a line.
const STEPS: &str = "std::mem::swap(&mut front, &mut back);
    if let Some(own) = &mut spare { std::mem::swap(own, &mut front); }
    if let Some(own) = spare.take() { spare = Some(std::mem::replace(&mut back, own)); }
    if let Some((head, rest)) = std::mem::take(&mut front).split_first_mut() { (one, front) = (head, rest); }
    if back.len() > 1 { let (left, right) = back.split_at_mut(1); (back, spare) = (right, Some(left)); }
    if let Some(own) = front.get_mut($small_usize) { *own = own.wrapping_add(*item); }
    if let [head, .., last] = back { std::mem::swap(head, last); *last ^= $T; }
    if let Some([head, ..]) = &mut spare { *head = head.wrapping_mul(3) ^ *one; }
    if let Some(own) = back.iter_mut().find(|own| **own > *item) { *own = $T; }
    front.iter_mut().zip(&mut items).for_each(|(own, new)| *own ^= new);
    (if $bool { &mut *front } else { &mut *back }).reverse();
    front.rotate_left(front.len() / 2);
    back.sort_by_key(|own| (*own & 1, *own));
    *one = (Wrapping(*one) * Wrapping(*item) + Wrapping($T)).0;
    *one ^= half::f16::from_f32(*item as f32).to_f32() as #T;
    before = Some(std::mem::replace(&mut seen, &other[$small_usize % 3..]));
    seen = before.unwrap_or(&fixed[..2]);
    before = seen.get(1..$small_usize);
    before = seen.chunks(2).find(|pair| pair[0] > *one);
    if let [head, rest DOTS] = seen { (item, seen) = (head, rest); }
    item = seen.iter().max().unwrap_or(item);
    item = items.next().unwrap_or(item);
    item = [&fixed[0], item, &other[1]][$small_usize % 3];
    *one ^= range.next_back().unwrap_or(0) as #T ^ range.by_ref().take(2).sum::<usize>() as #T;
    tally.skip(1);
    seen = tally.restart(seen);
    { let mut swap = |new| before = Some(tally.restart(new)); swap(seen); }
    match tally { Tally { rest: [head, ..], ref mut total } => *total ^= *head, _ => seen = &fixed }";

impl Generator {
    /// It declares an array that shows what the steps did.
    pub(super) fn moving_references(&mut self) -> String {
        let (ty, name) = (self.int(), self.fresh("moved"));
        let code = self.scoped(|this| {
            this.freeze();
            let data = this.fill(
                "let (mut first, mut second, mut third, mut lone) = ([$T, 1, 2, $T], [3, $T, 4], [$T, 5], $T);\n\
                 let (fixed, other): ([#T; 4], [#T; 3]) = ([$T, 6, 7, $T], [8, $T, 9]);\n",
                &ty,
                0,
            );
            let variables = VARIABLES.replace("#T", &ty.to_string());
            format!("{data}{variables}\n{}", this.reference_steps(&ty, 2))
        });
        self.variables.push(Variable {
            name: name.clone(),
            ty: ty.array(4),
            mutable: true,
            is_read: false,
        });
        format!(
            "let mut {name}: [{ty}; 4] = {{\n{code}\
             let read = [digest(seen), digest(before.unwrap_or(&[])), digest(tally.rest), tally.total, *item];\n\
             let lengths = [front.len(), back.len(), items.count(), range.len()].map(|len| len as {ty});\n\
             let changed = [digest(&first), digest(&second), digest(&third)];\n\
             [digest(&read), digest(&lengths), digest(&changed), lone]\n}};\n"
        )
    }

    fn reference_steps(&mut self, ty: &Type, depth: u8) -> String {
        let steps = Vec::from_iter(STEPS.lines().map(str::trim));
        let step = |this: &mut Self| match this.rng.u8(..if depth > 0 { 6 } else { 1 }) {
            4 => format!(
                "for _ in 0..{} {{\n{}}}\n",
                this.fill("$small_usize", ty, 0),
                this.reference_steps(ty, depth - 1)
            ),
            5 => format!("if {} {{\n{}}}\n", this.condition(), this.reference_steps(ty, depth - 1)),
            _ => {
                let form = this.pick(&steps);
                // `@` has a meaning of its own in a form.
                this.fill(form, ty, 0).replace("DOTS", "@ ..") + "\n"
            }
        };
        (0..self.rng.u8(2..5)).map(|_| step(self)).collect()
    }
}
