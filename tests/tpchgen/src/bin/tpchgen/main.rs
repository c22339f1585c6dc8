//! `tpchgen SCALE FOLDER` writes the eight TPC-H tables as `FOLDER/<table>.parquet`, unless the
//! folder already holds them.

mod columns;
mod tables;

use std::error::Error;
use std::fs::{self, File};
use std::path::Path;
use std::process::ExitCode;

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

/// Written last, to mark a complete folder. Change it whenever the files would change.
const RECIPE: &str = "tpchgen 4, parquet 60, snappy, 128 MiB row groups";
const ROW_GROUP_BYTES: usize = 128 << 20;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.as_slice() {
        [scale, folder] => generate(scale, Path::new(folder)),
        _ => Err("usage: tpchgen SCALE FOLDER".into()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tpchgen: {error}");
            ExitCode::FAILURE
        }
    }
}

fn generate(scale: &str, folder: &Path) -> Result<(), Box<dyn Error>> {
    let scale = scale
        .parse()
        .ok()
        .filter(|scale| (0.001..=100_000.0).contains(scale))
        .ok_or_else(|| format!("the scale factor must be from 0.001 to 100000, not '{scale}'"))?;
    let marker = folder.join("_RECIPE");
    let recipe = format!("scale factor {scale}, {RECIPE}\n");
    match fs::read_to_string(&marker) {
        Ok(found) if found == recipe => return Ok(()),
        Ok(_) => fs::remove_file(&marker)?,
        Err(_) => fs::create_dir_all(folder)?,
    }
    for (name, batches) in tables::all(scale) {
        let path = folder.join(format!("{name}.parquet"));
        eprintln!("Writing {}", path.display());
        write_table(&path, batches)?;
    }
    Ok(fs::write(marker, recipe)?)
}

fn write_table(path: &Path, mut batches: tables::Batches) -> Result<(), Box<dyn Error>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(None)
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
        .build();
    let first: RecordBatch = batches.next().ok_or("a table has no rows at this scale factor")??;
    let mut writer = ArrowWriter::try_new(File::create(path)?, first.schema(), Some(properties))?;
    writer.write(&first)?;
    for batch in batches {
        writer.write(&batch?)?;
    }
    writer.close()?;
    Ok(())
}
