//! Writes the messages' types and their postcard codec, so that TypeScript cannot drift from Rust.
//!
//! A struct is an object, and an absent option is `undefined`. An enum is its variant's name if no variant has fields,
//! and otherwise an object with that name in `tag`.

use heck::ToLowerCamelCase;
use ledger_core::limits;

use crate::trace::{Fields, Shape, Types};

const HEADER: &str = "// Generated from ledger-core by ledger-wasm/tool.\n";

/// The constants that JavaScript needs.
pub fn limits() -> String {
    let constants = [
        ("STATE_BYTES_MAX", limits::STATE_BYTES_MAX.to_string()),
        ("TEXT_BYTES_MAX", limits::TEXT_BYTES_MAX.to_string()),
        ("LEG_TIMEOUT", limits::LEG_TIMEOUT.to_string()),
        ("LEGS_MIN", limits::LEGS_MIN.to_string()),
        ("LEGS_MAX", limits::LEGS_MAX.to_string()),
        ("HISTORY_ROWS_MAX", limits::HISTORY_ROWS_MAX.to_string()),
        ("TEXT_NESTING_MAX", limits::TEXT_NESTING_MAX.to_string()),
        ("PACKED_BYTES_MAX", limits::PACKED_BYTES_MAX.to_string()),
        ("RESPONSE_BYTES_MAX", ledger_core::open_cloud::RESPONSE_BYTES_MAX.to_string()),
    ];
    HEADER.to_owned() + &join(constants, "", |(name, value)| format!("export const {name} = {value};\n"))
}

/// For each type `T`: the type, `readT` and `writeT`.
pub fn messages(types: &Types) -> String {
    let structs = join(&types.structs, "", |(rust, fields)| {
        let reader = format!("return {{ {} }};", read_fields(fields));
        item(rust, &format!("{{ {} }}", declare_fields(fields)), &reader, &write_fields(fields))
    });
    let enums = join(&types.enums, "", |(rust, variants)| {
        let variants: Vec<_> = variants.iter().flat_map(|(name, fields)| Some((*name, fields.as_ref()?))).collect();
        enumeration(rust, &variants)
    });
    format!("{HEADER}import type {{ Reader, Writer }} from \"../wire/postcard.ts\";\n{structs}{enums}")
}

fn item(rust: &str, declaration: &str, reader: &str, writer: &str) -> String {
    let name = name_of(rust);
    format!(
        "\nexport type {name} = {declaration};\n\
         export function read{name}(r: Reader): {name} {{\n{reader}\n}}\n\
         export function write{name}(w: Writer, v: {name}): void {{\n{writer}\n}}\n"
    )
}

fn enumeration(rust: &str, variants: &[(&str, &Fields)]) -> String {
    let bare = variants.iter().all(|(_, fields)| fields.is_empty());
    let variant = |name, fields| if bare { format!("{name:?}") } else { format!("{{ tag: {name:?}, {fields} }}") };
    let declaration = join(variants, "", |(name, fields)| format!("\n| {}", variant(name, declare_fields(fields))));
    let reads = join(variants.iter().enumerate(), "", |(index, (name, fields))| {
        format!("case {index}: return {};\n", variant(name, read_fields(fields)))
    });
    let writes = join(variants.iter().enumerate(), "", |(index, (name, fields))| {
        format!("case {name:?}: w.varint({index}); {} return;\n", write_fields(fields))
    });
    let unknown = format!("default: throw new TypeError(\"not a {}\");\n", name_of(rust));
    let tag = if bare { "v" } else { "v.tag" };
    let (reader, writer) =
        (format!("switch (r.varint()) {{\n{reads}{unknown}}}"), format!("switch ({tag}) {{\n{writes}{unknown}}}"));
    item(rust, &declaration, &reader, &writer)
}

/// `core::result::Result<(), a::B>` is `ResultUnitB`.
fn name_of(rust: &str) -> String {
    let rust = rust.replace("()", "Unit").replace("reducer::Reply", "ReducerReply").replace("::Error", "::CoreError");
    join(rust.split(['<', '>', ',', ' ']), "", |path| path.rsplit("::").next().unwrap_or_default().into())
}

fn declare_fields(fields: &Fields) -> String {
    join(fields, ", ", |(name, shape)| format!("{}: {}", name.to_lower_camel_case(), declare(shape)))
}

fn read_fields(fields: &Fields) -> String {
    join(fields, ", ", |(name, shape)| format!("{}: {}", name.to_lower_camel_case(), read(shape)))
}

fn write_fields(fields: &Fields) -> String {
    join(fields, " ", |(name, shape)| write(shape, &format!("v.{}", name.to_lower_camel_case())))
}

fn declare(shape: &Shape) -> String {
    match shape {
        Shape::Unit => "undefined".into(),
        Shape::Scalar(_, typescript) => (*typescript).into(),
        Shape::Option(inner) => format!("{} | undefined", declare(inner)),
        Shape::List(item) => format!("({})[]", declare(item)),
        Shape::Tuple(items) => format!("[{}]", join(items, ", ", declare)),
        Shape::Named(rust) => name_of(rust),
    }
}

fn read(shape: &Shape) -> String {
    match shape {
        Shape::Unit => "undefined".into(),
        Shape::Scalar(method, _) => format!("r.{method}()"),
        Shape::Option(inner) => format!("r.bool() ? {} : undefined", read(inner)),
        Shape::List(item) => format!("r.list((): {} => {})", declare(item), read(item)),
        Shape::Tuple(items) => format!("[{}]", join(items, ", ", read)),
        Shape::Named(rust) => format!("read{}(r)", name_of(rust)),
    }
}

fn write(shape: &Shape, value: &str) -> String {
    match shape {
        Shape::Unit => String::new(),
        Shape::Scalar(method, _) => format!("w.{method}({value});"),
        Shape::Option(inner) => {
            format!("w.bool({value} !== undefined); if ({value} !== undefined) {{ {} }}", write(inner, value))
        }
        Shape::List(item) => format!("w.list({value}, (item) => {{ {} }});", write(item, "item")),
        Shape::Tuple(items) => join(items.iter().enumerate(), " ", |(at, item)| write(item, &format!("{value}[{at}]"))),
        Shape::Named(rust) => format!("write{}(w, {value});", name_of(rust)),
    }
}

fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(separator)
}
