//! Scalar units (TOSCA 1.3, 3.3.6), in integer arithmetic so that `0.1 GB` equals `100 MB`.

/// Amounts are counted in billionths of the smallest unit.
const FRACTION_DIGITS: i32 = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Size,
    Time,
    Frequency,
    Bitrate,
}

const KILO: i128 = 1_000;
const MEGA: i128 = KILO * KILO;
const GIGA: i128 = KILO * MEGA;
const TERA: i128 = KILO * GIGA;

impl Dimension {
    /// Each unit, as a multiple of the smallest.
    #[rustfmt::skip]
    pub fn units(self) -> &'static [(&'static str, i128)] {
        match self {
            Self::Size => &[
                ("B", 1), ("kB", KILO), ("KiB", 1 << 10), ("MB", MEGA), ("MiB", 1 << 20),
                ("GB", GIGA), ("GiB", 1 << 30), ("TB", TERA), ("TiB", 1 << 40),
            ],
            Self::Time => &[
                ("ns", 1), ("us", KILO), ("ms", MEGA), ("s", GIGA),
                ("m", 60 * GIGA), ("h", 3_600 * GIGA), ("d", 86_400 * GIGA),
            ],
            Self::Frequency => &[("Hz", 1), ("kHz", KILO), ("MHz", MEGA), ("GHz", GIGA)],
            Self::Bitrate => &[
                ("bps", 1), ("Kbps", KILO), ("Kibps", 1 << 10), ("Mbps", MEGA), ("Mibps", 1 << 20),
                ("Gbps", GIGA), ("Gibps", 1 << 30), ("Tbps", TERA), ("Tibps", 1 << 40),
                ("Bps", 8), ("KBps", 8 * KILO), ("KiBps", 8 << 10), ("MBps", 8 * MEGA),
                ("MiBps", 8 << 20), ("GBps", 8 * GIGA), ("GiBps", 8 << 30), ("TBps", 8 * TERA),
                ("TiBps", 8 << 40),
            ],
        }
    }

    /// The amount that text such as `1.5 GiB` stands for, comparable within the dimension.
    pub fn amount(self, text: &str) -> Option<i128> {
        let text = text.trim();
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit = &text[number.len()..];
        // Case means nothing, except that `bps` counts bits and `Bps` bytes.
        let is_meant = |name: &str| {
            name.eq_ignore_ascii_case(unit)
                && (self != Self::Bitrate || name.ends_with(&unit[unit.len() - "bps".len()..]))
        };
        let (_, factor) = self.units().iter().find(|(name, _)| is_meant(name))?;
        let (digits, exponent) = decimal(number.trim_end())?;
        let (product, shift) =
            (digits.checked_mul(*factor)?, exponent.checked_add(FRACTION_DIGITS)?);
        let power = 10_i128.checked_pow(shift.unsigned_abs())?;
        if shift < 0 { Some(product / power) } else { product.checked_mul(power) }
    }
}

/// A number as its digits and the power of ten that scales them.
fn decimal(text: &str) -> Option<(i128, i32)> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits = format!("{whole}{fraction}").parse().ok()?;
    Some((digits, exponent.checked_sub(i32::try_from(fraction.len()).ok()?)?))
}

/// A `scalar-unit.size` in bytes. A fraction of a byte counts as a whole one.
pub fn bytes(text: &str) -> Option<u64> {
    let amount = u128::try_from(Dimension::Size.amount(text)?).ok()?;
    amount.div_ceil(10_u128.pow(FRACTION_DIGITS.unsigned_abs())).try_into().ok()
}
