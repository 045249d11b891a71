//! Data types, constraints and scalar units.

use clouni::tosca::units;

use crate::project::{Project, assert_each_invalid, json};

const FRAME: &str = "
data_types:
  Small: { derived_from: integer, constraints: [ less_than: 10 ] }
  Names: { derived_from: list, entry_schema: string }
  Person:
    properties:
      name: { type: string }
      age: { type: Small, default: 7 }
      friend: { type: Person, required: false }
topology_template:
  outputs:
    it: { CASE }";

#[test]
fn a_value_is_read_by_its_type() {
    for (case, expected) in [
        (
            "value: [ 22.10, 0644, 1e3, no, yes, 0x10, 1_000, +1 ]",
            r#"["22.10","0644","1e3","no","yes","0x10","1_000","+1"]"#,
        ),
        (
            "value: [ 1, -2, 1.5, 1.0, true, '3', ~, 99999999999999999999 ]",
            r#"[1,-2,1.5,1.0,true,"3",null,"99999999999999999999"]"#,
        ),
        ("type: string, value: 22.10", r#""22.10""#),
        ("type: version, value: 18.0", r#""18.0""#),
        ("type: version, value: 1.2.3.beta-4", r#""1.2.3.beta-4""#),
        ("type: integer, value: 0x10", "16"),
        ("type: PortSpec, value: { protocol: icmp }", r#"{"protocol":"icmp"}"#),
        ("type: float, value: 1e3", "1000.0"),
        ("type: float, value: 2", "2.0"),
        ("type: boolean, value: no", "false"),
        ("type: timestamp, value: 2024-02-29 1:02:03.5 -5", r#""2024-02-29 1:02:03.5 -5""#),
        ("type: range, value: [ 1, UNBOUNDED ]", r#"[1,"UNBOUNDED"]"#),
        ("type: scalar-unit.frequency, value: 120 hz", r#""120 hz""#),
        ("type: Names, value: [ 0644 ]", r#"["0644"]"#),
        ("type: map, key_schema: Small, entry_schema: float, value: { 1: 2 }", r#"{"1":2.0}"#),
        (
            "type: Person, value: { name: a, friend: { name: b, age: 1 } }",
            r#"{"name":"a","age":7,"friend":{"name":"b","age":1}}"#,
        ),
        ("type: json, value: '{\"a\": 1}'", r#""{\"a\": 1}""#),
    ] {
        let topology = Project::new(&FRAME.replace("CASE", case)).topology();
        assert_eq!(topology.outputs["it"].value, json(expected), "{case}");
    }
}

#[test]
fn a_value_of_another_type_is_an_error() {
    assert_each_invalid(
        FRAME,
        &[
            ("type: integer, value: 1.5", "must be an integer, not \"1.5\""),
            ("type: float, value: inf", "must be a number"),
            ("type: boolean, value: 1", "`true` or `false`"),
            ("type: string, value: [ a ]", "must be a string, not a list"),
            ("type: list, value: { a: b }", "must be a list, not a map"),
            ("type: map, value: a", "must be a map"),
            ("type: version, value: 1.x", "must be a version"),
            ("type: timestamp, value: 2023-02-29", "must be a timestamp"),
            ("type: timestamp, value: 2024-01-01T00:00:00+99:00", "must be a timestamp"),
            ("type: timestamp, value: 2024-01-01T00:00:00.123456789x", "must be a timestamp"),
            ("type: integer, value: 0x-5", "must be an integer"),
            ("type: scalar-unit.bitrate, value: 1 MBPS", "the units are `bps`"),
            ("type: range, value: [ 4, 1 ]", "must be a range"),
            ("type: scalar-unit.size, value: 10", "with a unit"),
            ("type: scalar-unit.size, value: 10 s", "the units are `B`"),
            ("type: json, value: '{'", "must be JSON"),
            ("type: PortSpec, value: { protocol: udp }", "names no port"),
            (
                "type: PortSpec, value: { target: 9, target_range: [ 1, 8 ] }",
                "outside its `target_range`",
            ),
            ("type: Names, value: [ a, [ b ] ]", "item 1 of output `it`"),
            ("type: map, key_schema: Small, value: { 11: a }", "a key of output `it`"),
            ("type: Person, value: { age: 1 }", "`name` in output `it`"),
            ("type: Person, value: { nmae: a }", "did you mean `name`?"),
            (
                "type: Person, value: { name: a, friend: { name: b, age: 10 } }",
                "must be less than 10",
            ),
        ],
    );
}

#[test]
fn each_constraint_admits_one_value_and_refuses_another() {
    for (type_name, constraint, good, bad) in [
        ("string", "equal: 1.10", "'1.10'", "'1.1'"),
        ("integer", "greater_than: 9", "10", "9"),
        ("float", "greater_or_equal: 1.5", "1.5", "1.49"),
        ("version", "less_than: 1.10", "1.9", "1.10.0"),
        ("version", "less_than: 2.0", "2.0.0.beta", "2.0.1.beta"),
        (
            "timestamp",
            "less_or_equal: 2024-01-01",
            "2024-01-01T01:00:00+01:00",
            "2024-01-01T00:00:00.1Z",
        ),
        ("scalar-unit.size", "equal: 0.3 GB", "300 mb", "300 MiB"),
        ("scalar-unit.time", "in_range: [ 1 m, 1 h ]", "3600 s", "3600001 ms"),
        ("scalar-unit.bitrate", "equal: 8 Kbps", "1 KBps", "1 Kbps"),
        ("scalar-unit.bitrate", "equal: 8 Kbps", "1 kBps", "1 kbps"),
        ("timestamp", "equal: 2024-01-01", "2024-01-01T05:30:00+0530", "2024-01-01T01:00:00-0100"),
        ("integer", "in_range: [ 1, UNBOUNDED ]", "99999", "0"),
        ("range", "in_range: [ 1, 10 ]", "[ 2, 10 ]", "[ 2, UNBOUNDED ]"),
        ("boolean", "valid_values: [ true ]", "true", "false"),
        ("map", "equal: { a: 1, b: 2 }", "{ b: 2, a: 1 }", "{ a: 1 }"),
        ("string", "length: 2", "éé", "é"),
        ("list", "min_length: 1", "[ a ]", "[]"),
        ("map", "max_length: 1", "{ a: 1 }", "{ a: 1, b: 2 }"),
        ("string", "pattern: 'a|b+'", "bb", "ab"),
    ] {
        let project = |value| {
            let case = format!("type: {type_name}, constraints: [ {constraint} ], value: {value}");
            Project::new(&FRAME.replace("CASE", &case))
        };
        project(good).topology();
        project(bad).assert_invalid(", but is ");
    }
}

#[test]
fn a_constraint_must_suit_its_type() {
    assert_each_invalid(
        &FRAME.replace("CASE", "value: 1, type: integer, constraints: [ CASE ]"),
        &[
            ("greater_then: 0", "did you mean `greater_than`?"),
            ("min_length: 1", "does not apply"),
            ("pattern: '1'", "does not apply"),
            ("less_than: many", "must be an integer"),
            ("valid_values: 1", "must be a list"),
            ("in_range: [ 1 ]", "two values"),
            ("in_range: [ 2, 1 ]", "ends before it starts"),
        ],
    );
    assert_each_invalid(
        &FRAME.replace("CASE", "value: a, type: string, constraints: [ CASE ]"),
        &[
            ("length: -1", "whole number"),
            ("pattern: '('", "not a regular expression"),
            ("pattern: '(?=a)a'", "warning: not checked"),
            ("schema: '{}'", "warning: not checked"),
        ],
    );
}

#[test]
fn sizes_are_exact() {
    for (text, bytes) in [
        ("10 GiB", Some(10 << 30)),
        ("1.1gb", Some(1_100_000_000)),
        ("9007199254740993 B", Some(9_007_199_254_740_993)),
        ("1e3 kB", Some(1_000_000)),
        (".5 B", Some(1)),
        ("-1 MB", None),
        ("1e30 TB", None),
        ("MB", None),
        ("10", None),
    ] {
        assert_eq!(units::bytes(text), bytes, "{text}");
    }
}
