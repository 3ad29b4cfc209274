//! Finds a model's files: in a folder, or on huggingface.co.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use etcetera::BaseStrategy;

pub const CONFIG: &str = "config.json";
pub const WEIGHTS: &str = "model.safetensors";

/// The folder of that name, or else the one to which the hub's model `OWNER/NAME` has been downloaded.
pub fn folder(model: &str) -> Result<PathBuf, Box<dyn Error>> {
    if Path::new(model).is_dir() {
        return Ok(model.into());
    }
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    if !model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
        return Err(format!(
            "`{model}` is neither a folder nor a name such as distilbert/distilgpt2"
        )
        .into());
    }
    let folder = etcetera::choose_base_strategy()?.cache_dir().join("syclone-gpt2").join(model);
    std::fs::create_dir_all(&folder)?;
    for file in [CONFIG, WEIGHTS].into_iter().filter(|file| !folder.join(file).exists()) {
        download(
            &format!("https://huggingface.co/{model}/resolve/main/{file}"),
            &folder.join(file),
        )?;
    }
    Ok(folder)
}

/// The file gets its name only once it is whole.
fn download(url: &str, target: &Path) -> Result<(), Box<dyn Error>> {
    eprintln!("Downloading {url}");
    let partial = target.with_extension(format!("part{}", std::process::id()));
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--location", "--progress-bar", url, "--output"]).arg(&partial);
    if !curl
        .status()
        .map_err(|error| format!("cannot run curl, which downloads the model: {error}"))?
        .success()
    {
        let _ = std::fs::remove_file(partial);
        return Err(format!("cannot download {url}").into());
    }
    Ok(std::fs::rename(partial, target)?)
}
