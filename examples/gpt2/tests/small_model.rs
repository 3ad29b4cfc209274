//! The example on every device, with a small random model. It compares its own logits with plain Rust's.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use safetensors::Dtype;
use safetensors::tensor::TensorView;

const WIDTH: usize = 8;
/// GPT-2's first tokens are the printable ASCII characters.
const VOCABULARY: usize = 94;

/// A model of two blocks, less the tensor that is `missing`.
fn write_model(folder: &Path, missing: &str) {
    let config = serde_json::json!({ "n_embd": WIDTH, "n_head": 2, "n_layer": 2, "n_positions": 12, "vocab_size": VOCABULARY });
    std::fs::write(folder.join("config.json"), config.to_string()).unwrap();
    let mut shapes = vec![
        ("wte.weight".to_owned(), vec![VOCABULARY, WIDTH]),
        ("wpe.weight".into(), vec![12, WIDTH]),
    ];
    let mut layer = |name: String, shape: &[usize]| {
        shapes.push((format!("{name}.bias"), shape[shape.len() - 1..].into()));
        shapes.push((format!("{name}.weight"), shape.into()));
    };
    layer("ln_f".into(), &[WIDTH]);
    for block in 0..2 {
        ["ln_1", "ln_2"].into_iter().for_each(|name| layer(format!("h.{block}.{name}"), &[WIDTH]));
        for (name, inputs, outputs) in
            [("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1)]
        {
            layer(format!("h.{block}.{name}"), &[inputs * WIDTH, outputs * WIDTH]);
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut random = |count: usize| {
        Vec::from_iter((0..count).flat_map(|_| (2.0 * rng.f32() - 1.0).to_le_bytes()))
    };
    let data = Vec::from_iter(shapes.iter().map(|(_, shape)| random(shape.iter().product())));
    let tensors = shapes.into_iter().zip(&data).filter(|((name, _), _)| name != missing);
    let tensors = tensors
        .map(|((name, shape), bytes)| (name, TensorView::new(Dtype::F32, shape, bytes).unwrap()));
    safetensors::serialize_to_file(tensors, None, &folder.join("model.safetensors")).unwrap();
}

fn gpt2(folder: &Path, count: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpt2"));
    command.args(["a1b", count]).arg(folder);
    command
}

#[test]
fn every_device_writes_the_same_text() {
    let (folder, texts) = (tempfile::tempdir().unwrap(), Mutex::new(BTreeSet::new()));
    write_model(folder.path(), "");
    support::on_each_device(|queue| {
        let (text, _) = support::succeed(
            gpt2(folder.path(), "6").env("SYCLONE_DEVICE", queue.device().filter_string()),
        );
        assert!(text.starts_with("a1b") && text.trim_end().len() == 9, "{text}");
        texts.lock().unwrap().insert(text);
        Ok(())
    });
    assert_eq!(texts.into_inner().unwrap().len(), 1);
}

#[test]
fn each_mistake_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let complaint =
        |count| String::from_utf8(gpt2(folder.path(), count).output().unwrap().stderr).unwrap();
    assert!(complaint("1").contains("config.json"));
    write_model(folder.path(), "h.1.mlp.c_fc.bias");
    assert!(complaint("1").contains("no tensor `h.1.mlp.c_fc.bias`"));
    write_model(folder.path(), "");
    assert!(complaint("10").contains("room for 12"));
}
