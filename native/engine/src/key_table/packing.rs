//! Packs the columns of a key into words.

use std::ops::Deref;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer};
use arrow_row::{RowConverter, SortField};
use arrow_schema::DataType;
use firesteel_columns::{Batch, is_same_dictionary, raw_values};
use firesteel_plan::Result;

use super::bytes_table::BytesTable;

/// The number of a NULL string. A string that is not in its table is `ABSENT`, and no key has that.
pub const NULL_NUMBER: u32 = u32::MAX - 1;
const NOT_LOOKED_UP: u32 = u32::MAX - 2;

pub struct Packing {
    places: Vec<Place>,
    /// For each column, the numbers of its values. Empty for those packed by their bits.
    numbers: Vec<BytesTable>,
    width: usize,
}

/// Where a column lies in the words.
struct Place {
    word: usize,
    shift: usize,
    form: Form,
}

enum Form {
    Bits { bytes: usize },
    String,
    Nested(RowConverter),
}

/// What one reader of one table remembers between batches, for each column.
#[derive(Default)]
pub struct Scratch(Vec<Option<Remembered>>);

/// A column's last dictionary.
#[derive(Clone)]
struct Remembered {
    entries: BinaryArray,
    /// How many rows have used it.
    rows: usize,
    /// Of each entry. A large dictionary gets them once there were as many rows, since few repeat before that.
    numbers: Vec<u32>,
}

pub struct Packed {
    pub rows: usize,
    /// Row by row.
    pub words: Vec<u64>,
    /// The rows in which a column that is packed by its bits is NULL.
    pub irregular: Option<BooleanBuffer>,
    /// The columns that make it so.
    nulls: Vec<(usize, NullBuffer)>,
}

impl Form {
    fn bytes(&self) -> usize {
        if let Self::Bits { bytes } = self { *bytes } else { size_of::<u32>() }
    }
}

impl Packing {
    pub fn new(types: &[DataType]) -> Result<Self> {
        let place = |data_type: &DataType| {
            let form = match (data_type, data_type.primitive_width()) {
                (DataType::Boolean, _) => Form::Bits { bytes: 1 },
                (_, Some(bytes)) => Form::Bits { bytes },
                (DataType::Binary, _) => Form::String,
                _ => Form::Nested(RowConverter::new(vec![SortField::new(data_type.clone())])?),
            };
            Ok(Place { word: 0, shift: 0, form })
        };
        let mut places = types.iter().map(place).collect::<Result<Vec<_>>>()?;
        // Widest first, so that no column straddles two words.
        let mut by_width: Vec<_> = places.iter_mut().collect();
        by_width.sort_by_key(|place| std::cmp::Reverse(place.form.bytes()));
        let mut offset = 0;
        for place in by_width {
            (place.word, place.shift) = (offset / 8, offset % 8 * 8);
            offset += place.form.bytes();
        }
        Ok(Self {
            places,
            numbers: types.iter().map(|_| BytesTable::default()).collect(),
            width: offset.div_ceil(8),
        })
    }

    /// The words of one key.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether the key is one column with a table of its own.
    pub fn is_one_number(&self) -> bool {
        matches!(self.places.as_slice(), [Place { form: Form::String | Form::Nested(_), .. }])
    }

    pub fn bytes(&self) -> usize {
        self.numbers.iter().map(BytesTable::bytes).sum()
    }

    pub fn pack_and_learn(&mut self, keys: &[ArrayRef], scratch: &mut Scratch) -> Result<Packed> {
        pack(&self.places, self.width, keys, scratch, self.numbers.iter_mut())
    }

    pub fn pack_known(&self, keys: &[ArrayRef], scratch: &mut Scratch) -> Result<Packed> {
        pack(&self.places, self.width, keys, scratch, self.numbers.iter())
    }

    /// The keys of some rows as bytes: their words, with NULL numbers zeroed, then which columns those were.
    pub fn spell_out(&self, packed: &Packed, rows: &[usize]) -> Spelled {
        let mut bytes = Vec::with_capacity(rows.len() * self.width * size_of::<u64>());
        let mut offsets = Vec::with_capacity(rows.len() + 1);
        offsets.push(0);
        for &row in rows {
            let start = bytes.len();
            bytes.extend_from_slice(bytemuck::cast_slice(&packed.words[row * self.width..][..self.width]));
            for (column, _) in packed.nulls.iter().filter(|(_, nulls)| nulls.is_null(row)) {
                let Place { word, shift, form } = &self.places[*column];
                bytes[start + word * 8 + shift / 8..][..form.bytes()].fill(0);
                bytes.extend_from_slice(&(*column as u32).to_le_bytes());
            }
            offsets.push(bytes.len());
        }
        Spelled { bytes, offsets }
    }
}

/// Keys as bytes, end to end.
pub struct Spelled {
    bytes: Vec<u8>,
    offsets: Vec<usize>,
}

impl Spelled {
    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        self.offsets.windows(2).map(|ends| &self.bytes[ends[0]..ends[1]])
    }
}

/// A column's table, which gives new values a number if it is mutable.
trait Numbers: Deref<Target = BytesTable> {
    fn number(&mut self, value: &[u8], hash: u32) -> u32;

    fn number_all<'a>(&mut self, values: impl Iterator<Item = Option<&'a [u8]>> + Clone) -> Vec<u32> {
        let hashes: Vec<_> = values.clone().map(|value| self.hash(value.unwrap_or_default())).collect();
        let number = |(row, value): (usize, Option<&[u8]>)| {
            self.fetch_ahead(&hashes, row);
            value.map_or(NULL_NUMBER, |value| self.number(value, hashes[row]))
        };
        values.enumerate().map(number).collect()
    }
}

impl Numbers for &BytesTable {
    #[inline]
    fn number(&mut self, value: &[u8], hash: u32) -> u32 {
        self.find(value, hash)
    }
}

impl Numbers for &mut BytesTable {
    #[inline]
    fn number(&mut self, value: &[u8], hash: u32) -> u32 {
        let next = self.count() as u32;
        self.insert(value, hash, || next)
    }
}

fn pack(
    places: &[Place],
    width: usize,
    keys: &[ArrayRef],
    scratch: &mut Scratch,
    tables: impl Iterator<Item: Numbers>,
) -> Result<Packed> {
    let rows = keys.first().map_or(0, Array::len);
    let mut packed = Packed { rows, words: vec![0; rows * width], irregular: None, nulls: Vec::new() };
    scratch.0.resize(keys.len(), None);
    for (column, ((place, key), mut table)) in places.iter().zip(keys).zip(tables).enumerate() {
        let mut lane = Lane { words: &mut packed.words, width, word: place.word, shift: place.shift };
        match &place.form {
            Form::Bits { bytes } => {
                lane.put_bits(key, *bytes);
                packed.nulls.extend(
                    key.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| (column, nulls.clone())),
                );
            }
            Form::String => lane.put(string_numbers(key, &mut scratch.0[column], table).into_iter()),
            Form::Nested(converter) => {
                let encoded = converter.convert_columns(std::slice::from_ref(key))?;
                lane.put(table.number_all((0..rows).map(|row| Some(encoded.row(row).data()))).into_iter());
            }
        }
    }
    packed.irregular =
        packed.nulls.iter().map(|(_, nulls)| !nulls.inner()).reduce(|left, right| &left | &right);
    Ok(packed)
}

/// One column's place in every row's words.
struct Lane<'a> {
    words: &'a mut [u64],
    width: usize,
    word: usize,
    shift: usize,
}

impl Lane<'_> {
    #[inline]
    fn put(&mut self, values: impl Iterator<Item: Into<u64>>) {
        let (word, shift) = (self.word, self.shift);
        if self.width == 1 {
            self.words.iter_mut().zip(values).for_each(|(target, value)| *target |= value.into() << shift);
        } else {
            self.words
                .chunks_exact_mut(self.width)
                .zip(values)
                .for_each(|(key, value)| key[word] |= value.into() << shift);
        }
    }

    fn put_raw<T: ArrowNativeType + Into<u64>>(&mut self, key: &ArrayRef) {
        self.put(raw_values::<T>(key).iter().copied());
    }

    fn put_bits(&mut self, key: &ArrayRef, bytes: usize) {
        match (key.as_boolean_opt(), bytes) {
            (Some(flags), _) => self.put(flags.values().iter()),
            (_, 1) => self.put_raw::<u8>(key),
            (_, 2) => self.put_raw::<u16>(key),
            (_, 4) => self.put_raw::<u32>(key),
            (_, 8) => self.put_raw::<u64>(key),
            _ => {
                let values = raw_values::<i128>(key);
                self.put(values.iter().map(|&value| value as u64));
                self.word += 1;
                self.put(values.iter().map(|&value| (value >> 64) as u64));
            }
        }
    }
}

fn string_numbers(key: &ArrayRef, remembered: &mut Option<Remembered>, mut table: impl Numbers) -> Vec<u32> {
    if key.null_count() == key.len() {
        return vec![NULL_NUMBER; key.len()];
    }
    let Some(dictionary) = key.as_dictionary_opt::<Int32Type>() else {
        *remembered = None;
        let strings = key.as_binary::<i32>();
        return table
            .number_all((0..strings.len()).map(|row| strings.is_valid(row).then(|| strings.value(row))));
    };
    let (keys, strings) = (dictionary.keys(), dictionary.values().as_binary::<i32>());
    remembered.take_if(|last| !is_same_dictionary(&last.entries, strings));
    let Remembered { rows, numbers, .. } = remembered.get_or_insert_with(|| Remembered {
        entries: strings.clone(),
        rows: 0,
        numbers: Vec::new(),
    });
    *rows += keys.len();
    if strings.len() > Batch::TARGET_ROWS.max(*rows) {
        return table.number_all(
            (0..keys.len()).map(|row| keys.is_valid(row).then(|| strings.value(keys.value(row) as usize))),
        );
    }
    numbers.resize(strings.len(), NOT_LOOKED_UP);
    let mut found = vec![NULL_NUMBER; keys.len()];
    let mut look_up = |(start, end): (usize, usize)| {
        for (number, &entry) in found[start..end].iter_mut().zip(&keys.values()[start..end]) {
            let known = &mut numbers[entry as usize];
            if *known == NOT_LOOKED_UP {
                let value = strings.value(entry as usize);
                *known = table.number(value, table.hash(value));
            }
            *number = *known;
        }
    };
    match keys.nulls() {
        None => look_up((0, keys.len())),
        Some(nulls) => nulls.valid_slices().for_each(look_up),
    }
    found
}
