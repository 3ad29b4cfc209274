//! Finds the name that a user's manifest gives syclone. Attributes and derives have no `$crate`.

use std::path::{Path, PathBuf};

use toml_parser::parser::{EventKind, parse_document};
use toml_parser::{Raw, Source};

const PACKAGE: &str = "syclone";

pub(crate) fn name_of_syclone() -> String {
    let folder = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let read = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
    let name = folder.and_then(|folder| find(&folder, &read));
    name.as_deref().unwrap_or(PACKAGE).replace('-', "_")
}

/// The key of a renamed dependency on syclone. `read` gives the manifest in a folder.
fn find(folder: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Option<String> {
    let (mut inherited, mut root) = (Vec::new(), folder.to_owned());
    for (keys, value) in scalars(&read(folder)?) {
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        match keys[..] {
            ["package", "workspace"] => root = folder.join(value),
            ["dependencies" | "dev-dependencies", name, key]
            | ["target", _, "dependencies" | "dev-dependencies", name, key] => match key {
                "package" if value == PACKAGE => return Some(name.into()),
                "workspace" => inherited.push(name.to_owned()),
                _ => {}
            },
            _ => {}
        }
    }
    if inherited.is_empty() {
        return None;
    }
    for manifest in root.ancestors().filter_map(read) {
        let mut is_workspace = false;
        for (keys, value) in scalars(&manifest) {
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            is_workspace |= keys.first() == Some(&"workspace");
            if let ["workspace", "dependencies", name, "package"] = keys[..]
                && value == PACKAGE
                && inherited.iter().any(|used| used == name)
            {
                return Some(name.into());
            }
        }
        if is_workspace {
            break;
        }
    }
    None
}

/// Each scalar of a TOML document, with the keys that lead to it. Cargo has reported any errors.
fn scalars(text: &str) -> Vec<(Vec<String>, String)> {
    let mut events = Vec::new();
    parse_document(&Source::new(text).lex().into_vec(), &mut events, &mut ());

    // `depths` has the number of keys that lead to each table or array that is open.
    let (mut keys, mut depths, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for event in events {
        let (span, mut decoded) = (event.span(), String::new());
        let raw = Raw::new_unchecked(&text[span.start()..span.end()], event.encoding(), span);
        match event.kind() {
            EventKind::StdTableOpen | EventKind::ArrayTableOpen => {
                (keys, depths) = (Vec::new(), Vec::new())
            }
            EventKind::StdTableClose
            | EventKind::ArrayTableClose
            | EventKind::InlineTableOpen
            | EventKind::ArrayOpen => depths.push(keys.len()),
            EventKind::SimpleKey => {
                raw.decode_key(&mut decoded, &mut ());
                keys.push(decoded);
            }
            EventKind::Scalar => {
                _ = raw.decode_scalar(&mut decoded, &mut ());
                found.push((keys.clone(), decoded));
                keys.truncate(depths.last().copied().unwrap_or(0));
            }
            EventKind::InlineTableClose | EventKind::ArrayClose => {
                depths.pop();
                keys.truncate(depths.last().copied().unwrap_or(0));
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(member: &str) -> Option<String> {
        let manifests = [
            ("/all/member", member),
            ("/all", "[workspace.dependencies]\nshared = { package = 'syclone' }\nlog = '1'"),
            ("/", "workspace.dependencies.outer.package = 'syclone'"),
            ("/apart", "workspace.dependencies.far.package = 'syclone'"),
        ];
        let read = |folder: &Path| {
            manifests.iter().find(|(at, _)| Path::new(at) == folder).map(|&(_, text)| text.into())
        };
        find(Path::new("/all/member"), &read)
    }

    #[test]
    fn a_new_name_is_found_however_it_is_written() {
        for manifest in [
            "[dependencies]\nlog = '1'\ngpu = { features = ['a', 'b'], package = \"syclone\" }",
            "[[bin]]\nname = 'a'\n[dev-dependencies.gpu]\nversion = '1'\npackage = 'syclone' # why",
            "[target.'cfg(unix)'.dependencies]\nlog = { version = '1' }\n\"gpu\".package = 'syclone'",
            "dependencies = { log = { features = [] }, gpu = { package = 'syclone' } }",
        ] {
            assert_eq!(name(manifest).as_deref(), Some("gpu"), "{manifest}");
        }
    }

    #[test]
    fn a_new_name_is_inherited_from_the_workspace() {
        assert_eq!(name("dependencies.shared.workspace = true").as_deref(), Some("shared"));
        let far = name("package.workspace = '/apart'\ndependencies.far.workspace = true");
        assert_eq!(far.as_deref(), Some("far"));
    }

    #[test]
    fn other_mentions_are_no_new_name() {
        for manifest in [
            "[dependencies]\nsyclone = '1'\n# gpu = { package = 'syclone' }",
            "[patch.crates-io]\ngpu = { package = 'syclone', path = '..' }",
            "[dependencies]\nlog.workspace = true\nouter.workspace = true",
        ] {
            assert_eq!(name(manifest), None, "{manifest}");
        }
    }
}
