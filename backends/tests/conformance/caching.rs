//! Drivers' binaries, kept between builds.

use syclone_backends::Backend;

use crate::rig::{Cache, each_device, kernel, range, whole};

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
            cache.stores()
        };
        let stores = [41, 42, 41].map(stores_after_building);
        cache.damage();
        let rebuilt = stores_after_building(42);
        // The host compiles faster than it could read a file.
        if rig.backend != Backend::Host {
            assert_eq!((stores, rebuilt), ([1, 2, 2], 3));
        }
    });
}
