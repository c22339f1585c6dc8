//! What a function's author writes against.
//!
//! The factory in a function's entry looks at a [`Signature`] and returns a [`Function`], whose kernel turns
//! [`Arguments`] into an [`Output`]. Kernels loop with [`crate::loops`] or [`crate::rows`].

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use firesteel_columns::array_bytes;
use firesteel_plan::{EvalMode, Expr, Field, Result, expr, literal};
use firesteel_runtime::host::Evaluator;

use crate::arrays::{Native, from_native, malformed, with_nulls};
use crate::loops::Flagged;
use crate::room::Room;
use crate::scalar::json::ParsedDocuments;
use crate::value::Value;

/// A call, as the plan describes it.
pub struct Signature<'a> {
    pub name: &'a str,
    pub mode: EvalMode,
    pub result: &'a Field,
    /// The Spark expression's children, then the options of its Scala entry.
    pub arguments: &'a [Expr],
    /// The bodies of a higher-order function's lambdas.
    pub lambdas: &'a [Expr],
    /// For what those bodies leave to Spark.
    pub spark: &'a Arc<dyn Evaluator>,
    /// Whether the host has an expression for rows that fall back.
    pub allows_fallback: bool,
    /// The first argument's values as JSON, for all the calls that read it so.
    pub documents: &'a ParsedDocuments,
}

impl<'a> Signature<'a> {
    /// The Spark type of an argument.
    pub fn field(&self, position: usize) -> Result<&'a Field> {
        let field = self.arguments.get(position).and_then(|argument| argument.r#type.as_ref());
        field.ok_or_else(|| malformed(format_args!("{} lacks argument {position}", self.name)))
    }

    /// The value of an argument, if it is a literal other than NULL.
    pub fn literal(&self, position: usize) -> Option<&'a literal::Value> {
        match &self.arguments.get(position)?.kind {
            Some(expr::Kind::Literal(literal)) => literal.value.as_ref(),
            _ => None,
        }
    }

    pub fn integer(&self, position: usize) -> Option<i64> {
        match self.literal(position)? {
            &literal::Value::Integer(value) => Some(value),
            _ => None,
        }
    }

    pub fn required_integer(&self, position: usize) -> Result<i64> {
        self.integer(position).ok_or_else(|| self.unsupported())
    }

    pub fn bytes(&self, position: usize) -> Option<&'a [u8]> {
        match self.literal(position)? {
            literal::Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn is_true(&self, position: usize) -> bool {
        self.literal(position) == Some(&literal::Value::Boolean(true))
    }

    /// The error for types that the function's Scala entry should have refused.
    pub fn unsupported(&self) -> firesteel_plan::Error {
        let types = self.arguments.iter().filter_map(|argument| argument.r#type.as_ref());
        let types = types.map(Field::sql_name).collect::<Vec<_>>().join(", ");
        malformed(format_args!("there is no {}({types}) that gives {}", self.name, self.result.sql_name()))
    }
}

/// A kernel's input. It has at least one row, and only one if all values are scalars.
pub struct Arguments<'a> {
    /// Without dictionaries, references or narrow decimals, unless the function asks for them.
    pub values: &'a [Value],
    pub rows: usize,
    /// The rows whose result matters. The others become NULL afterwards, and may hold any value.
    pub wanted: Option<NullBuffer>,
    /// The result's type.
    pub data_type: &'a DataType,
    /// A kernel whose result can be far larger than its columns checks this first.
    pub room: Room,
    /// Spark may never evaluate these rows. A kernel with a lambda must not call Spark, but fall back.
    pub is_speculative: bool,
}

impl Arguments<'_> {
    /// Fails unless there is room to copy each scalar argument for every row.
    pub fn check_room_for_scalars(&self) -> Result<()> {
        let scalars = self.values.iter().filter(|value| value.is_scalar);
        self.room.after(self.rows * scalars.map(|value| array_bytes(&value.array)).sum::<usize>()).map(drop)
    }

    /// The result, from its storage.
    pub fn output<T: Native>(&self, values: Vec<T>) -> Result<Output> {
        from_native(values, self.data_type).map(Output::from)
    }

    /// The result, with its flagged rows left to Spark under ANSI and NULL otherwise.
    pub fn output_or_fail<T: Native>(&self, results: Flagged<T>, mode: EvalMode) -> Result<Output> {
        self.output(results.values)?.failing(results.flagged, mode)
    }
}

/// A kernel's result. A wide decimal may be narrow, if its type [`crate::value::can_be_narrow`].
pub struct Output {
    pub array: ArrayRef,
    /// The rows that Spark is to evaluate: those that fail, and those too unusual for the kernel.
    pub fallback: Option<BooleanBuffer>,
}

impl Output {
    /// Leaves `rows` to Spark as well.
    pub fn with_fallback(self, rows: Option<BooleanBuffer>) -> Self {
        let fallback = match (self.fallback, rows) {
            (Some(earlier), Some(rows)) => Some(&earlier | &rows),
            (earlier, rows) => earlier.or(rows),
        };
        Self { fallback, ..self }
    }

    /// Makes `rows` NULL.
    pub fn nulling(self, rows: Option<BooleanBuffer>) -> Result<Self> {
        let nulls = rows.map(|rows| NullBuffer::new(!&rows));
        Ok(Self { array: with_nulls(self.array, nulls.as_ref())?, ..self })
    }

    /// Leaves `rows` to Spark under ANSI, and makes them NULL otherwise.
    pub fn failing(self, rows: Option<BooleanBuffer>, mode: EvalMode) -> Result<Self> {
        if mode == EvalMode::Ansi { Ok(self.with_fallback(rows)) } else { self.nulling(rows) }
    }
}

impl From<ArrayRef> for Output {
    fn from(array: ArrayRef) -> Self {
        Self { array, fallback: None }
    }
}

impl From<BooleanBuffer> for Output {
    fn from(answers: BooleanBuffer) -> Self {
        Self { array: Arc::new(BooleanArray::new(answers, None)), fallback: None }
    }
}

/// Given an argument and the row count, the rows that go on to the next argument. `None` is all.
pub type Guard = fn(&Value, usize) -> Result<Option<BooleanBuffer>>;

/// Which rows Spark evaluates each argument for.
#[derive(Clone, Copy)]
pub enum Order {
    /// All rows.
    Eager,
    /// From left to right, those that passed the guard at each earlier argument.
    While(Guard),
    /// The same from right to left.
    Backwards(Guard),
    /// Conditions and their values in turn, then perhaps a value for the other rows.
    Branches,
}

/// The guard of most of Spark's expressions.
pub fn not_null(value: &Value, rows: usize) -> Result<Option<BooleanBuffer>> {
    Ok(value.nulls(rows).map(NullBuffer::into_inner))
}

type Kernel = dyn FnMut(&Arguments) -> Result<Output> + Send;

/// A kernel, and how to call it.
pub struct Function {
    pub kernel: Box<Kernel>,
    pub order: Order,
    pub is_strict: bool,
    pub is_costly: bool,
    pub takes_narrow: bool,
    pub takes_dictionaries: bool,
    pub takes_references: bool,
    pub takes_long_strings: bool,
}

impl Function {
    /// NULL if any argument is, with no later argument evaluated. The kernel can ignore NULLs: it
    /// never sees a NULL scalar, and what it gives or leaves to Spark for the other NULL rows is dropped.
    pub fn strict(kernel: impl FnMut(&Arguments) -> Result<Output> + Send + 'static) -> Self {
        Self { order: Order::While(not_null), is_strict: true, ..Self::with_nulls(kernel) }
    }

    /// All arguments are evaluated, and the kernel deals with their NULLs.
    pub fn with_nulls(kernel: impl FnMut(&Arguments) -> Result<Output> + Send + 'static) -> Self {
        Self {
            kernel: Box::new(kernel),
            order: Order::Eager,
            is_strict: false,
            is_costly: false,
            takes_narrow: false,
            takes_dictionaries: false,
            takes_references: false,
            takes_long_strings: false,
        }
    }

    pub fn in_order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// For a kernel that visits only the [`Arguments::wanted`] rows, which then leave out those that
    /// a guard rejected. A kernel whose result can be far larger than its input must be costly.
    pub fn costly(self) -> Self {
        Self { is_costly: true, ..self }
    }

    /// The kernel accepts either width for a wide decimal.
    pub fn taking_narrow(self) -> Self {
        Self { takes_narrow: true, ..self }
    }

    /// The kernel accepts any dictionary.
    pub fn taking_dictionaries(self) -> Self {
        Self { takes_dictionaries: true, ..self }
    }

    /// The kernel accepts [references](firesteel_columns::references), and reads them by [`Value::entries`].
    pub fn taking_references(self) -> Self {
        Self { takes_references: true, ..self }
    }

    /// The kernel reads strings by [`Value::strings`] or [`Value::entries`], so long ones keep their dictionary.
    pub fn taking_long_strings(self) -> Self {
        Self { takes_long_strings: true, ..self }
    }
}
