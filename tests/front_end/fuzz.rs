//! No input panics. The seed is fixed unless `PROPTEST_RNG_SEED` is set, and `PROPTEST_CASES` asks
//! for a longer run.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clouni::artifact::{Finder, SearchPaths};
use clouni::diagnostic::Diagnostics;
use clouni::provider::{self, Provider};
use clouni::topology::{self, Inputs};
use clouni::tosca::units::{self, Dimension};
use clouni::tosca::{self, Strictness, csar};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::project::{Project, rendered};
use crate::yaml::parse;

const EVERYTHING: &str = include_str!("everything.yaml");

#[rustfmt::skip]
const ODD: [&str; 30] = [
    "~", "[]", "{}", "[[a]]", "{a: {}}", "-1", "0", "SELF", "HOST", "TARGET", "ALL", "UNBOUNDED", "é\t",
    "''", "*x", "&x a", ":", "<<", "a/b", "..", "'a[1]'", "\"\\0\"", "\"\\e\"", ".nan", "1e999",
    "9223372036854775807", "-9223372036854775808", "4294967296", "99999999999999999999 d", "9999-99-99",
];

/// The examples, and other projects' templates if a copy of them lies in `../shared/corpus`.
static TEMPLATES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let folders = ["examples", "../shared/corpus/clouni", "../shared/corpus/tosca-1.x"];
    let folders = folders.map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join(name));
    let files = folders.iter().flat_map(|at| walkdir::WalkDir::new(at).sort_by_file_name());
    let is_template = |path: &PathBuf| {
        std::fs::read_to_string(path).is_ok_and(|text| text.contains("\ntopology_template:"))
    };
    files.flatten().map(|file| file.into_path()).filter(is_template).collect()
});

type Edit = (Index, Index, u8);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    prop::collection::vec(any::<Edit>(), 1..4)
}

/// Swapping words and lines keeps most of the structure, so mutants get past the YAML parser.
fn mutated(text: &str, edits: &[Edit]) -> String {
    edits.iter().fold(text.into(), |text: String, (place, source, kind)| {
        if kind % 4 == 0 {
            let mut lines: Vec<_> = text.split_inclusive('\n').collect();
            let (at, other) = (place.index(lines.len()), *source.get(&lines));
            lines[at] = if kind % 8 == 0 { "" } else { other };
            return lines.concat();
        }
        let is_word = |c: char| c.is_alphanumeric() || "_.-".contains(c);
        let mut pieces: Vec<&str> = Vec::new();
        for piece in text.split_inclusive(|c| !is_word(c)) {
            let word = piece.trim_end_matches(|c| !is_word(c));
            pieces.extend([word, &piece[word.len()..]]);
        }
        let words: Vec<usize> =
            (0..pieces.len()).filter(|&at| pieces[at].starts_with(char::is_alphanumeric)).collect();
        pieces[*place.get(&words)] =
            if kind % 4 == 1 { *source.get(&ODD) } else { pieces[*source.get(&words)] };
        pieces.concat()
    })
}

/// All that a deploy does before it asks a cloud. It either succeeds or says why not.
fn compile(path: &Path, inputs: &Inputs, provider: Provider) {
    let mut diagnostics = Diagnostics::default();
    let template = tosca::load(path, Strictness::Lenient, &mut diagnostics);
    let topology = template.and_then(|it| topology::build(&it, inputs, &mut diagnostics));
    assert_eq!(topology.is_none(), diagnostics.has_errors());
    if let Some(mut topology) = topology {
        provider::renames(&topology, &mut diagnostics);
        provider::typed::prepare(&mut topology, provider, true, &mut diagnostics);
        provider.check(&topology, &mut diagnostics);
        let folder = path.parent().unwrap();
        let mut finder = Finder::new(folder, folder.into(), &SearchPaths::default);
        let (stored, roster) = Default::default();
        provider::lower(&topology, provider, &stored, &roster, &mut finder, &mut diagnostics);
    }
    rendered(&diagnostics);
}

/// Calls of every function, nested, with arguments that are often of the right kind.
fn function() -> impl Strategy<Value = String> {
    const NAMES: &str = "concat join token get_input get_property get_attribute \
        get_operation_output get_artifact get_nodes_of_type";
    const WORDS: &str = "SELF SOURCE TARGET HOST ALL back front server names password limits \
        ports label api port peer host url tool uses App Standard create 0 1 2 ':' é";
    let split = |text: &'static str| select(Vec::from_iter(text.split_whitespace()));
    let word = prop_oneof![5 => split(WORDS), 1 => select(&ODD[..])].prop_map(String::from);
    let call = move |argument: BoxedStrategy<String>| {
        (split(NAMES), prop::collection::vec(argument, 0..5), 0..8).prop_map(
            |(name, arguments, shape)| match (shape, arguments.join(", ")) {
                (0, list) => format!("[{list}]"),
                (1, one) if arguments.len() == 1 => format!("{{ {name}: {one} }}"),
                (_, list) => format!("{{ {name}: [{list}] }}"),
            },
        )
    };
    call(word.prop_recursive(2, 6, 3, call).boxed())
}

const YAML: &str = "([-?:,\\[\\]{}#&*!|>'\"%<~\\\\ \n\r\ta1é😀\u{85}\u{2028}\u{feff}]|---|\\.\\.\\.|: |- |\n  |<<|&a |\\*a|!!str |!vault ){0,40}";

fn config() -> Config {
    let usual = Config::default();
    let rng_seed =
        if usual.rng_seed == RngSeed::Random { RngSeed::Fixed(13) } else { usual.rng_seed };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { usual.cases } else { 128 };
    Config { rng_seed, cases, failure_persistence: None, ..usual }
}

#[test]
fn what_is_mutated_starts_out_valid() {
    let topology = Project::new(EVERYTHING).topology();
    assert!(topology.workflows["save"].is_ok() && topology.triggers[0].action.is_ok());
    assert!(TEMPLATES.len() > 5);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn mutants_of_the_whole_grammar(edits in edits(), provider in select(&Provider::ALL[..])) {
        compile(&Project::new(&mutated(EVERYTHING, &edits)).path(), &Inputs::default(), provider);
    }

    #[test]
    fn mutants_of_real_templates(
        original in select(&TEMPLATES[..]),
        edits in edits(),
        provider in select(&Provider::ALL[..]),
    ) {
        let text = mutated(&std::fs::read_to_string(&original).unwrap(), &edits);
        let project = Project::new("").with_bytes("service.yaml", text);
        // Its imports and artifacts.
        for file in original.parent().unwrap().read_dir().unwrap().flatten() {
            _ = std::os::unix::fs::symlink(file.path(), project.folder.path().join(file.file_name()));
        }
        compile(&project.path(), &Inputs::default(), provider);
    }

    #[test]
    fn functions(call in function(), place in select(&[
        "{ get_input: [names, 0] }",
        "{ get_artifact: [back, tool] }",
        "{ get_attribute: [TARGET, api, port] }",
        "{ get_attribute: [front, url] }",
    ][..])) {
        prop_assert!(EVERYTHING.contains(place));
        let project = Project::new(&EVERYTHING.replace(place, &call));
        compile(&project.path(), &Inputs::default(), Provider::Hosts);
    }

    #[test]
    fn inputs_of_every_type(
        kind in select(&["integer", "float", "boolean", "timestamp", "version", "range", "list", "map", "scalar-unit.time", "PortSpec"][..]),
        text in "([-+.:,\\[\\]{} TZexé]|[0-9]{1,4}|2024-02-29|1\\.2\\.3|9223372036854775807|UNBOUNDED){0,8}",
    ) {
        let mut inputs = Inputs::default();
        inputs.set_text("given", &text);
        let template = format!("topology_template: {{ inputs: {{ given: {{ type: {kind} }} }} }}");
        compile(&Project::new(&template).path(), &inputs, Provider::Hosts);
    }

    #[test]
    fn yaml(texts in prop::collection::vec(YAML, 8)) {
        for error in texts.iter().filter_map(|text| parse(text).err()) {
            rendered(&error.into());
        }
    }

    #[test]
    fn csar_metadata(text in "(Entry-Definitions:|service\\.yaml|\\.\\.|[:/ \t\r\n#'\"aé\u{feff}\u{a0}]){0,12}") {
        let project = Project::new("").with_bytes("TOSCA.meta", text);
        let folder = project.folder.path();
        match csar::open(folder, folder) {
            Ok(entry) => prop_assert_eq!(entry, project.path()),
            Err(error) => _ = rendered(&error.into()),
        }
    }

    #[test]
    fn scalar_units(
        text in "[-+]?[0-9]{0,40}\\.?[0-9é]{0,40}([eE][-+]?[0-9]{1,11})? ?(B|kB|TiB|d|ns|GHz|TiBps|é)",
        thousandths in 0..u64::from(u32::MAX),
    ) {
        for dimension in [Dimension::Size, Dimension::Time, Dimension::Frequency, Dimension::Bitrate] {
            prop_assert!(dimension.amount(&text).is_none() || !text.contains('é'));
        }
        let (whole, fraction) = (thousandths / 1000, thousandths % 1000);
        prop_assert_eq!(units::bytes(&format!("{whole}.{fraction:03} kB")), Some(thousandths));
    }
}
