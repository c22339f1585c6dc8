use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, Float64Array, Int32Array, Int64Array, ListArray, TimestampMicrosecondArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use firesteel_columns::Batch;
use firesteel_plan::{Codec, LeafSettings, MemoryLimits, Result, WriteParquet};
use firesteel_runtime::memory::Pool;
use firesteel_runtime::memory_host::MemoryHost;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{FileWriter, Settings};

fn plan(fields: &str) -> WriteParquet {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let empty = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let leaves = empty.schema_descr().num_columns();
    let file = empty.into_inner().unwrap();
    WriteParquet {
        footer: file[4..file.len() - 8].to_vec(),
        codec: Codec::Snappy.into(),
        row_group_bytes: 1 << 27,
        row_group_rows: u64::MAX,
        page_bytes: 1 << 20,
        page_rows: 20_000,
        dictionary_bytes: 1 << 20,
        index_bound_bytes: 64,
        leaves: vec![LeafSettings { may_use_dictionary: true, ..Default::default() }; leaves],
        ..Default::default()
    }
}

/// The file's metadata, and its columns as the crate reads them.
fn round_trip(plan: &WriteParquet, columns: Vec<ArrayRef>) -> Result<(Arc<ParquetMetaData>, Vec<ArrayRef>)> {
    let host = MemoryHost::new(Bytes::new(), Vec::new(), u64::MAX);
    let pool = Pool::new(host.clone(), MemoryLimits::default());
    let mut writer = FileWriter::new(&Arc::new(Settings::new(plan, host)?), pool.reservation(), 1 << 20)?;
    let (all, mut done, mut file) = (Batch { rows: columns[0].len(), columns }, 0, Vec::new());
    while done < all.rows {
        done += writer.write(&all.slice(done, (all.rows - done).min(8192)))?;
        file.extend(std::iter::from_fn(|| writer.take_bytes()).flatten());
    }
    writer.finish()?;
    file.extend(std::iter::from_fn(|| writer.take_bytes()).flatten());
    let reader = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(file)).unwrap();
    let metadata = Arc::clone(reader.metadata());
    let read = reader.with_batch_size(all.rows).build().unwrap().next().unwrap().unwrap();
    Ok((metadata, read.columns().to_vec()))
}

#[test]
fn only_values_that_repeat_get_a_dictionary() {
    let column =
        |modulus| Arc::new(Int64Array::from_iter_values((0..50_000).map(|it| it % modulus))) as ArrayRef;
    let columns = vec![column(100), column(i64::MAX)];
    let (file, read) =
        round_trip(&plan("required int64 few; required int64 unique;"), columns.clone()).unwrap();
    assert_eq!(read, columns);
    let has_one = file.row_group(0).columns().iter().map(|chunk| chunk.dictionary_page_offset().is_some());
    assert!(has_one.eq([true, false]));
}

#[test]
fn row_groups_end_at_their_size_in_the_file() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: ArrayRef = Arc::new(Int64Array::from_iter_values((0..100_000).map(|_| random.i64(..))));
    let plan = WriteParquet { row_group_bytes: 200_000, ..plan("required int64 x;") };
    let (file, read) = round_trip(&plan, vec![noise.clone()]).unwrap();
    assert_eq!(read, [noise]);
    assert!(file.row_groups()[..3].iter().all(|group| (190_000..210_000).contains(&group.compressed_size())));
}

#[test]
fn int96_and_nan_have_no_bounds_that_a_reader_could_skip_by() {
    let times =
        TimestampMicrosecondArray::from(vec![Some(-1), None, Some(86_400_000_001)]).with_timezone("UTC");
    let reals = Float64Array::from(vec![2.0, -f64::NAN, 1.0]);
    let plan = plan("optional int96 t; required double x;");
    let (file, read) = round_trip(&plan, vec![Arc::new(times), Arc::new(reals)]).unwrap();
    let nanos = firesteel_columns::raw_values::<i64>(&read[0]);
    assert_eq!((nanos[0], read[0].is_null(1), nanos[2]), (-1000, true, 86_400_000_001_000));
    assert_eq!(firesteel_columns::raw_values::<u64>(&read[1])[1], 0x7ff8 << 48);
    let [times, reals] = file.row_group(0).columns() else { panic!("not two columns") };
    assert_eq!((times.column_type(), times.statistics().unwrap().min_bytes_opt()), (Physical::INT96, None));
    assert_eq!(reals.statistics().unwrap().max_bytes_opt(), Some(&f64::NAN.to_le_bytes()[..]));
    assert_eq!(reals.column_index_offset(), None);
    let orders = file.file_metadata().column_orders().unwrap();
    assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))));
}

#[test]
fn a_null_in_a_required_field_is_an_error_unless_it_is_not_written() {
    let plan = plan("optional group xs (LIST) { repeated group list { required int32 element; } }");
    let lists = |is_second_present| {
        let items = Arc::new(Int32Array::from(vec![Some(1), None, Some(3)]));
        let (item, nulls) = (Field::new("item", DataType::Int32, true), vec![true, is_second_present, true]);
        let offsets = OffsetBuffer::from_lengths([1, 1, 1]);
        vec![Arc::new(ListArray::new(item.into(), offsets, items, Some(NullBuffer::from(nulls)))) as ArrayRef]
    };
    let (_, read) = round_trip(&plan, lists(false)).unwrap();
    assert_eq!(read[0].as_list::<i32>().values().as_primitive::<Int32Type>().values(), &[1, 3]);
    assert!(round_trip(&plan, lists(true)).unwrap_err().to_string().contains("`element` holds a NULL"));
}
