//! The code keeps to the table of modules in `docs/architecture.md`.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// With these, state would not be enough to delete.
const BACK_END: [&str; 4] = ["state", "plan", "ansible", "apply"];
const FRONT_END: [&str; 3] = ["tosca", "topology", "provider"];

#[test]
fn a_module_imports_only_from_its_row_and_those_above() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next()).collect();
    let row = |module: &str| {
        let has_it = |row: &&str| row.split(['`', ',', ' ']).any(|name| name == module);
        rows.iter().position(has_it).unwrap_or_else(|| panic!("`{module}` is not in the table"))
    };
    let mut imports = 0;
    for file in WalkDir::new(root.join("src")).into_iter().flatten() {
        let path = file.path().strip_prefix(root.join("src")).unwrap();
        if path.extension().is_none_or(|ending| ending != "rs")
            || ["lib.rs", "main.rs"].map(Path::new).contains(&path)
        {
            continue;
        }
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        for path_text in fs::read_to_string(file.path()).unwrap().split("crate::").skip(1) {
            let names = match path_text.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').collect(),
                None => vec![path_text],
            };
            for used in names
                .iter()
                .filter_map(|name| name.trim().split(|c: char| !c.is_alphanumeric()).next())
            {
                let crosses = BACK_END.contains(&module) && FRONT_END.contains(&used);
                assert!(
                    row(used) <= row(module) && !crosses,
                    "{} imports `{used}`",
                    path.display()
                );
                imports += 1;
            }
        }
    }
    assert!(imports > 100);
}
