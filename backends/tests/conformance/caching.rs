//! Drivers' binaries, kept between builds.

use std::cell::RefCell;
use std::collections::HashMap;

use syclone_backends::{Backend, BinaryCache};

use crate::rig::{each_device, kernel, range, whole};

#[derive(Default)]
struct Cache {
    entries: RefCell<HashMap<Vec<Vec<u8>>, Vec<u8>>>,
    stores: RefCell<usize>,
}

fn owned(key: &[&[u8]]) -> Vec<Vec<u8>> {
    key.iter().map(|part| part.to_vec()).collect()
}

impl BinaryCache for Cache {
    fn load(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        self.entries.borrow().get(&owned(key)).cloned()
    }

    fn store(&self, key: &[&[u8]], binary: &mut dyn FnMut() -> Option<Vec<u8>>) {
        self.entries.borrow_mut().insert(owned(key), binary().unwrap());
        *self.stores.borrow_mut() += 1;
    }
}

#[test]
fn a_binary_is_reused_for_equal_code_alone_and_rebuilt_if_refused() {
    each_device(|rig| {
        let (cache, memory) = (Cache::default(), rig.words(&[0]));
        let stores_after_building = |answer: u64| {
            let text = format!(
                "kernel answer range 1 {{ memory m: global align 8; i: i64 = global_id x
                 x: i64 = const {answer}; store m[i * 8], x }}"
            );
            let program = rig.context.build(&kernel(&text), &cache).unwrap();
            assert_eq!(rig.launch(&program, range([1; 3]), &[], &[whole(&memory)]), None);
            assert_eq!(rig.read_words(&memory, 1), [answer]);
            *cache.stores.borrow()
        };
        let stores = [41, 42, 41].map(stores_after_building);
        cache.entries.borrow_mut().values_mut().for_each(|binary| *binary = vec![0x5a; 999]);
        let rebuilt = stores_after_building(42);
        // The host compiles faster than it could read a file.
        if rig.backend != Backend::Host {
            assert_eq!((stores, rebuilt), ([1, 2, 2], 3));
        }
    });
}
