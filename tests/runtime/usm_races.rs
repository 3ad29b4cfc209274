//! On `check`, commands that nothing orders may not conflict on `Usm` memory.

use std::ops::Range;

use syclone::ErrorKind::DataRace;
use syclone::prelude::*;
use syclone::{Backend, Error};

use crate::support::{Outcome, devices, on_devices};
use crate::tools::{Gate, affine, assert_error};

fn on_check(body: impl Fn(&Queue, &Usm<u32>) -> Outcome) {
    on_devices(
        |device| device.backend() == Backend::Check,
        |queue| body(queue, &Usm::shared(queue, 8)?),
    );
}

fn bump(
    queue: &Queue,
    usm: &Usm<u32>,
    part: Range<usize>,
    needs: impl FnOnce(&Handler<'_>),
) -> Result<Event, Error> {
    let start = part.start;
    queue.submit(|cgh| {
        needs(cgh);
        cgh.parallel_for(part.len(), kernel!(name = "bump", |i| usm[start + i] += 1));
    })
}

#[test]
fn unordered_commands_race_whichever_runs_first() {
    on_check(|queue, usm| {
        bump(queue, usm, 0..4, |_| ())?;
        bump(queue, usm, 3..8, |_| ())?;
        assert_error(queue.wait(), DataRace, &["bump", "element 3", "depends_on"]);
        usm.copy_from(&[0; 8])?;

        let (gate, copy) = (Gate::new(queue)?, Buffer::zeros(8));
        let overtaken = bump(queue, usm, 5..6, |cgh| cgh.depends_on(&gate.event))?;
        queue.submit(|cgh| cgh.copy(usm, copy.overwrite(cgh)))?;
        drop(gate);
        assert_error(overtaken.wait(), DataRace, &["a copy reads element 5"]);
        Ok(())
    });
}

#[test]
fn disjoint_parts_and_shared_reads_do_not_race() {
    on_check(|queue, usm| {
        bump(queue, usm, 0..4, |_| ())?;
        bump(queue, usm, 4..8, |_| ())?;
        queue.wait()?;
        let copies = [(); 2].map(|()| Buffer::zeros(8));
        for copy in &copies {
            queue.parallel_for(8, kernel!(|i| copy[i] = usm[i]))?;
        }
        assert_eq!([copies[0].to_vec()?, copies[1].to_vec()?], [[1; 8]; 2]);
        queue.wait()
    });
}

#[test]
fn every_kind_of_order_is_recognised() {
    on_check(|queue, usm| {
        let plain = || bump(queue, usm, 0..8, |_| ());
        let elsewhere = Queue::on(&devices()[0])?;
        let first = plain()?;
        let relay = elsewhere.submit(|cgh| cgh.depends_on(&first.released()))?;
        bump(queue, usm, 0..8, |cgh| cgh.depends_on(&relay))?.wait()?;

        let token = Buffer::zeros(1);
        bump(queue, usm, 0..8, |cgh| _ = token.read(cgh))?;
        affine(&elsewhere, &token, 1, 1)?;
        bump(queue, usm, 0..8, |cgh| _ = token.read(cgh))?;
        drop(token.host_write()?);

        let polled = plain()?;
        while !polled.is_complete() {
            std::thread::yield_now();
        }
        plain()?;
        usm.to_vec()?;

        let (signalled, (send, signal)) = (plain()?, std::sync::mpsc::channel());
        queue.submit(|cgh| {
            cgh.depends_on(&signalled);
            cgh.host_task((), move |()| send.send(()).unwrap());
        })?;
        signal.recv().unwrap();

        let in_order = Queue::builder().context(queue.context()).in_order().build()?;
        (0..200).try_for_each(|_| bump(&in_order, usm, 0..8, |_| ()).map(drop))?;
        assert_eq!(usm.to_vec()?, [207; 8]);
        queue.wait().and(in_order.wait())
    });
}
