//! The built-in value types (TOSCA 1.3, 3.3): how their text is read and how they are ordered.

use std::cmp::Ordering;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use regex::Regex;

use super::units::Dimension;
use crate::value::Value;

/// What a data type comes down to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Primitive {
    /// No type is declared.
    #[default]
    Any,
    String,
    Integer,
    Float,
    Boolean,
    Timestamp,
    Null,
    Version,
    Range,
    List,
    Map,
    Unit(Dimension),
    /// A data type with properties.
    Complex,
}

impl Primitive {
    pub const NAMED: [(&'static str, Self); 15] = [
        ("any", Self::Any),
        ("string", Self::String),
        ("integer", Self::Integer),
        ("float", Self::Float),
        ("boolean", Self::Boolean),
        ("timestamp", Self::Timestamp),
        ("null", Self::Null),
        ("version", Self::Version),
        ("range", Self::Range),
        ("list", Self::List),
        ("map", Self::Map),
        ("scalar-unit.size", Self::Unit(Dimension::Size)),
        ("scalar-unit.time", Self::Unit(Dimension::Time)),
        ("scalar-unit.frequency", Self::Unit(Dimension::Frequency)),
        ("scalar-unit.bitrate", Self::Unit(Dimension::Bitrate)),
    ];

    pub fn is_collection(self) -> bool {
        matches!(self, Self::Range | Self::List | Self::Map | Self::Complex)
    }

    pub fn is_scalar(self) -> bool {
        self != Self::Any && !self.is_collection()
    }

    /// For "must be ..." in a message.
    pub fn expectation(self) -> &'static str {
        match self {
            Self::Any => "a value",
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Float => "a number",
            Self::Boolean => "`true` or `false`",
            Self::Timestamp => "a timestamp such as `2024-05-01T12:00:00Z`",
            Self::Null => "null",
            Self::Version => "a version such as `1.0` or `2.1.3`",
            Self::Range => "a range such as `[1, 4]` or `[1, UNBOUNDED]`",
            Self::List => "a list",
            Self::Map | Self::Complex => "a map",
            Self::Unit(Dimension::Size) => "a size with a unit, such as `10 GB`",
            Self::Unit(Dimension::Time) => "a time with a unit, such as `30 s`",
            Self::Unit(Dimension::Frequency) => "a frequency with a unit, such as `2.4 GHz`",
            Self::Unit(Dimension::Bitrate) => "a bit rate with a unit, such as `10 Mbps`",
        }
    }

    /// The value of this type that a scalar's text stands for.
    pub fn read(self, text: &str) -> Option<Value> {
        match self {
            Self::Any => Some(infer(text)),
            Self::String => Some(text.into()),
            Self::Integer => integer(text).map(Value::Integer),
            // State is JSON, which has no such numbers.
            Self::Float if is_special_float(text) => Some(text.into()),
            Self::Float => float(text).map(Value::Float),
            Self::Boolean => boolean(text).map(Value::Bool),
            Self::Timestamp => timestamp(text).map(|_| text.into()),
            Self::Version => Version::parse(text).map(|_| text.into()),
            Self::Unit(dimension) => dimension.amount(text).map(|_| text.into()),
            Self::Null | Self::Range | Self::List | Self::Map | Self::Complex => None,
        }
    }

    /// Orders two scalars of this type. `None` if either is not one, or they have no order.
    pub fn compare(self, left: &str, right: &str) -> Option<Ordering> {
        fn by<T: PartialOrd>(
            read: impl Fn(&str) -> Option<T>,
            left: &str,
            right: &str,
        ) -> Option<Ordering> {
            read(left)?.partial_cmp(&read(right)?)
        }
        match self {
            Self::Any => by(float, left, right).or_else(|| Some(left.cmp(right))),
            Self::String => Some(left.cmp(right)),
            Self::Integer | Self::Range => by(integer, left, right),
            Self::Float => by(float, left, right),
            Self::Boolean => by(boolean, left, right),
            Self::Timestamp => by(timestamp, left, right),
            Self::Version => by(Version::parse, left, right),
            Self::Unit(dimension) => by(|text| dimension.amount(text), left, right),
            Self::Null | Self::List | Self::Map | Self::Complex => None,
        }
    }
}

/// An unquoted scalar with no declared type. It is a number only if no digit would be lost.
pub fn infer(text: &str) -> Value {
    let number = text.parse().map(Value::Integer).ok().or_else(|| float(text).map(Value::Float));
    match text {
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => number
            .filter(|number| number.text().as_deref() == Some(text))
            .unwrap_or_else(|| text.into()),
    }
}

pub fn integer(text: &str) -> Option<i64> {
    match text.split_at_checked(2) {
        Some(("0x" | "0o", digits)) if digits.starts_with(['+', '-']) => None,
        Some(("0x", digits)) => i64::from_str_radix(digits, 16).ok(),
        Some(("0o", digits)) => i64::from_str_radix(digits, 8).ok(),
        _ => text.parse().ok(),
    }
}

fn float(text: &str) -> Option<f64> {
    match text.to_ascii_lowercase().as_str() {
        ".inf" | "+.inf" => Some(f64::INFINITY),
        "-.inf" => Some(f64::NEG_INFINITY),
        _ => text.parse().ok().filter(|number: &f64| number.is_finite()),
    }
}

fn is_special_float(text: &str) -> bool {
    matches!(text.to_ascii_lowercase().as_str(), ".inf" | "+.inf" | "-.inf" | ".nan")
}

/// Where a boolean is declared, YAML 1.1's words for one cannot be meant as text.
pub fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// YAML's timestamp, whose zone may also lack its colon. With no zone it is in UTC.
fn timestamp(text: &str) -> Option<Timestamp> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x) ^ (?<year>\d{4}) - (?<month>\d\d?) - (?<day>\d\d?)
            (?: (?:[Tt]|\s+) (?<hour>\d\d?) : (?<minute>\d\d?) : (?<second>\d\d?) (?:\.(?<fraction>\d*))?
                \s* (?: [Zz] | (?<sign>[-+]) (?<hours>\d\d?) (?: :? (?<minutes>[0-5]\d) )? )? )? $";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let parts = FORM.captures(text)?;
    let part = |name| parts.name(name).map_or("0", |part| part.as_str());
    let small = |name| digits::<i8>(part(name));
    let nanoseconds = digits(&format!("{:0<9.9}", part("fraction")))?;
    let date = Date::new(digits(part("year"))?, small("month")?, small("day")?).ok()?;
    let time = Time::new(small("hour")?, small("minute")?, small("second")?, nanoseconds).ok()?;
    let east = i32::from(small("hours")?) * 3600 + i32::from(small("minutes")?) * 60;
    let offset = Offset::from_seconds(if part("sign") == "-" { -east } else { east }).ok()?;
    offset.to_timestamp(date.to_datetime(time)).ok()
}

/// `major.minor[.fix[.qualifier[-build]]]` (3.3.2). A lone major, as in CentOS 7, is let pass.
#[derive(PartialEq)]
struct Version {
    numbers: [u64; 3],
    qualifier: Option<(String, u64)>,
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.splitn(4, '.');
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(&mut parts) {
            *number = digits(part)?;
        }
        let Some(rest) = parts.next() else { return Some(Self { numbers, qualifier: None }) };
        let (name, build) = rest.split_once('-').unwrap_or((rest, "0"));
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_word.then_some(Self { numbers, qualifier: Some((name.into(), digits(build)?)) })
    }
}

/// 3.3.2.2: a qualifier makes a version older, and different qualifiers are different branches.
impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self.numbers.cmp(&other.numbers), &self.qualifier, &other.qualifier) {
            (Ordering::Equal, Some(_), None) => Some(Ordering::Less),
            (Ordering::Equal, None, Some(_)) => Some(Ordering::Greater),
            (Ordering::Equal, Some(own), Some(other)) => {
                (own.0 == other.0).then(|| own.1.cmp(&other.1))
            }
            (order, ..) => Some(order),
        }
    }
}
