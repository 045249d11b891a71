//! Each promise of `docs/safety.md` names tests that exist.

use crate::support::repository;

#[test]
fn each_names_a_test_that_exists() {
    let page = std::fs::read_to_string(repository("docs/safety.md")).unwrap();
    let tables = page.split("| Promise | Test |\n|---|---|\n").skip(1);
    let rows: Vec<_> =
        tables.flat_map(|table| table.lines().take_while(|line| line.starts_with('|'))).collect();
    assert!(rows.len() > 30);
    for row in rows {
        for test in row.trim_end_matches(" |").rsplit(" | ").next().unwrap().split(", ") {
            let (module, name) = test.trim_matches('`').rsplit_once("::").expect(row);
            let suite = if module.starts_with("front_end::") { "" } else { "cli/" };
            let file = repository(&format!("tests/{suite}{}.rs", module.replace("::", "/")));
            let source = std::fs::read_to_string(file).expect(test);
            let before = source.split_once(&format!("fn {name}(")).expect(test).0;
            let listed =
                source.split("under_both_runners!").nth(1).and_then(|s| s.split(';').next());
            let is_test =
                before.trim_end().ends_with(']') || listed.is_some_and(|s| s.contains(name));
            assert!(is_test, "{test} is not a test");
        }
    }
}
