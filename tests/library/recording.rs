//! A recorded algorithm keeps nothing from one run to the next.

use syclone::algorithms::*;
use syclone::prelude::*;

use crate::support::on_each_device;

#[test]
fn each_run_of_a_graph_gives_the_results_of_its_own_input() {
    on_each_device(|queue| {
        let (data, kept) = (Buffer::<u32>::zeros(600), Buffer::zeros(600));
        let (places, counts) = (Buffer::zeros(2), Buffer::<u32>::zeros(3));
        let [matrix, turned, product] = [(); 3].map(|()| Buffer::<f32, 2>::zeros([5, 5]));
        let graph = queue.record(|queue| {
            arg_max(queue, &data, &places.slice(..1)?)?;
            histogram(queue, &data, &counts, kernel!(|v| v as usize % 3))?;
            sort_by_key(queue, &data, kernel!(|v: u32| (v as u8 % 2, v)))?;
            compact(queue, &data, &kept, &places.slice(1..)?, kernel!(|v| v > 700))?;
            transpose(queue, &matrix, &turned)?;
            matmul(queue, &matrix, &turned, &product).map(drop)
        })?;
        for run in 1..=3 {
            let mut values = Vec::from_iter((0..600).map(|at| at * (31 + 300 * run) % 1009));
            data.upload(queue, values.clone())?;
            matrix.upload(queue, vec![run as f32; 25])?;
            graph.submit()?;

            let greatest = values.iter().position(|v| Some(v) == values.iter().max()).unwrap();
            let in_bin = |bin| values.iter().filter(|&v| v % 3 == bin).count() as u32;
            assert_eq!(counts.to_vec()?, [0, 1, 2].map(in_bin));
            values.sort_by_key(|&v| (v % 2, v));
            values.retain(|&v| v > 700);
            assert_eq!(places.to_vec()?, [greatest, values.len()]);
            assert_eq!(kept.slice(..values.len())?.to_vec()?, values);
            assert_eq!(product.to_vec()?, [(5 * run * run) as f32; 25]);
        }
        Ok(())
    });
}
