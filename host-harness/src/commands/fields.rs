//! An op's kind and fields, as typed on a command line. A value that could mean two things is refused.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use ledger_core::value::{Packed, Table, Value, View, number};
use serde_json::value::RawValue;

/// Above this, a double cannot hold every whole number.
const EXACT_MAX: u64 = 1 << 53;

/// The arguments that give an op's fields.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Fields {
    /// The op's fields. A value is a number, true, false, a JSON array or object, or else text.
    /// Write NAME:text=007 to force text, and NAME:json=1e6 to force JSON
    #[arg(value_name = "NAME=VALUE")]
    pairs: Vec<String>,
    /// The op's fields as one JSON object
    #[arg(id = "fields", long, value_name = "JSON")]
    json: Option<String>,
}

impl Fields {
    /// The fields, with `Once` set to `once` if there is one.
    pub fn pack(&self, once: Option<&str>) -> Result<Packed> {
        let mut fields = table(self.json.as_deref(), &self.pairs)?;
        if let Some(name) = once {
            ensure!(!name.is_empty(), "the name after --once is empty");
            ensure!(fields.set("Once", name) == Value::Nil, "--once and the field Once both name the op: give one");
        }
        Ok(Value::Table(fields).pack())
    }
}

/// Refuses a field in the kind's place, which means that the kind was left out.
pub fn kind(text: &str) -> Result<String, &'static str> {
    if text.contains('=') { Err("this is a field, and the op's kind comes before its fields") } else { Ok(text.into()) }
}

/// The fields of a JSON object and of `name=value` pairs together.
pub fn table(json: Option<&str>, pairs: &[String]) -> Result<Table> {
    let mut fields = match json.map(from_json).transpose().context("--fields")? {
        None => Table::default(),
        Some(Value::Table(fields)) if fields.list().is_empty() => fields,
        Some(_) => bail!(r#"--fields takes a JSON object, such as {{"Amount": 5}}"#),
    };
    for pair in pairs {
        let (name, value) = read_pair(pair).with_context(|| format!("{pair:?}"))?;
        ensure!(fields.set(name, value) == Value::Nil, "the field {name:?} is given twice");
    }
    for name in ["Id", "Kind", "OnceAt"] {
        ensure!(fields[name] == Value::Nil, "Ledger sets an op's {name} itself, so that field would be lost");
    }
    Ok(fields)
}

fn read_pair(pair: &str) -> Result<(&str, Value)> {
    let (name, text) = pair.split_once('=').context("a field is NAME=VALUE, with no space around the =")?;
    let (name, value) = match name.rsplit_once(':') {
        None => (name, infer(name, text)?),
        Some((name, "text")) => (name, text.into()),
        Some((name, "json")) => (name, from_json(text)?),
        Some(_) => bail!("only :text or :json may follow a field's name"),
    };
    ensure!(!name.is_empty() && name == name.trim(), "the field's name is empty, or has a space around it");
    Ok((name, value))
}

fn infer(name: &str, text: &str) -> Result<Value> {
    let as_text = format!("for text write {name}:text=VALUE");
    match text {
        "" => bail!("the value is empty: {as_text}"),
        "true" | "false" => Ok((text == "true").into()),
        _ if ["true", "false", "nil", "null"].contains(&text.trim().to_lowercase().as_str()) => {
            bail!("write true or false in lower case, or leave the field out; {as_text}")
        }
        _ if text.starts_with(['{', '[', '"']) => from_json(text).context(format!("it starts like JSON ({as_text})")),
        _ if !looks_numeric(text) => Ok(text.into()),
        _ => Ok(plain_number(text).context(format!("it could be a number or text ({as_text})"))?.into()),
    }
}

fn looks_numeric(text: &str) -> bool {
    let unsigned = text.trim().trim_start_matches(['-', '+', '−']);
    let grouped = unsigned.chars().all(|char| char.is_ascii_digit() || char.is_whitespace() || ".,_'".contains(char));
    text.contains(|char: char| char.is_ascii_digit()) && (grouped || number::parse(text.as_bytes()).is_some())
}

/// A number written so that it can mean only one thing, such as `1500` or `-0.25`.
pub fn plain_number(text: &str) -> Result<f64> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
    let number = serde_json::from_str::<f64>(text).ok().filter(|_| is_plain);
    let number = number.context("write a number as 1500 or 1.5, with no leading zero, separator or exponent")?;
    let (whole, fraction) = text.trim_start_matches('-').split_once('.').unwrap_or((text.trim_start_matches('-'), ""));
    let like_thousands = whole != "0" && whole.len() <= 3 && fraction.len() == 3 && fraction.ends_with('0');
    ensure!(!like_thousands, "write either {} or {number}", text.replace('.', ""));
    ensure!(is_exact(whole), "a number past 2^53 loses its last digits");
    Ok(number)
}

fn from_json(text: &str) -> Result<Value> {
    let packed = Packed::from_json(text)?;
    ensure!(packed.view() != View::Nil, "null is no value: leave the field out");
    if let Some(number) = inexact_whole(serde_json::from_str(text)?) {
        bail!("{number} is past 2^53, where a number loses its last digits: put it in quotes");
    }
    Ok(Value::from(&packed))
}

/// The first whole number in `json` that a double cannot hold. It is sought in the text, since parsing rounds it.
fn inexact_whole(json: &RawValue) -> Option<&str> {
    let text = json.get();
    let parts: Vec<&RawValue> = match text.as_bytes().first()? {
        b'[' => serde_json::from_str(text).ok()?,
        b'{' => serde_json::from_str::<BTreeMap<String, _>>(text).ok()?.into_values().collect(),
        _ => {
            let digits = text.trim_start_matches('-');
            return (digits.bytes().all(|byte| byte.is_ascii_digit()) && !is_exact(digits)).then_some(text);
        }
    };
    parts.into_iter().find_map(inexact_whole)
}

fn is_exact(digits: &str) -> bool {
    digits.parse().is_ok_and(|whole: u64| whole <= EXACT_MAX)
}
