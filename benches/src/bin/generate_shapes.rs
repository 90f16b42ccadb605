//! Writes the records of [`benches::shapes`] to files.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("usage: generate_shapes FOLDER [SCALE]")?);
    let scale = arguments.next().map_or(Ok(1), |scale| scale.parse())?;
    std::fs::create_dir_all(&folder)?;
    for (name, record) in benches::shapes::records(scale) {
        std::fs::write(folder.join(format!("{name}.json")), record.to_string())?;
    }
    Ok(())
}
