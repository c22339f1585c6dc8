//! Compiles expression trees into one graph, and evaluates it.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use firesteel_columns::references::{as_references, has_long_strings};
use firesteel_columns::{Batch, literal_array, own_bytes};
use firesteel_plan::{Expr, FailureKind, Field, Result, expr};
use firesteel_runtime::host::Evaluator;
use prost::Message;

use crate::arrays::{malformed, relabel, with_nulls};
use crate::dictionary::{Allowance, DictionaryCache};
use crate::fallback;
use crate::kernel::{Arguments, Function, Order, Output, Signature};
use crate::lazy::PendingRows;
use crate::registry::{self, Scalar};
use crate::room::Room;
use crate::scalar::json::ParsedDocuments;
use crate::value::{Value, can_be_narrow};

/// Bounds the recursion. The planner keeps to the same depth, its `Expressions.MaxDepth`.
const MAX_DEPTH: usize = 64;
/// The `host_id` of a call for which the host has no expression to fall back on.
const NO_HOST_ID: u32 = u32::MAX;

pub type NodeId = usize;

/// The rows that Spark would evaluate an expression for. `None` is all of them.
type Reach<'a> = Option<&'a BooleanBuffer>;

pub struct Program {
    nodes: Vec<Node>,
    /// What changes as calls are evaluated, apart so that `nodes` can be borrowed meanwhile.
    callees: Vec<Callee>,
    lazy_columns: Vec<PendingRows>,
    /// By the first argument of the calls that share them.
    documents: HashMap<Option<NodeId>, ParsedDocuments>,
    spark: Arc<dyn Evaluator>,
    dictionary_allowance: Allowance,
    /// For each batch.
    pub room: Room,
}

struct Node {
    kind: Kind,
    data_type: DataType,
    is_shared: bool,
}

enum Kind {
    Column(usize),
    Literal(Value),
    Call { arguments: Vec<NodeId>, callee: usize },
    Lazy { values: usize, marks: usize, column: usize },
}

struct Callee {
    entry: &'static Scalar,
    function: Function,
    host_id: u32,
    result: Field,
    dictionary: DictionaryCache,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Column(u32),
    Lazy { marks: u32 },
    Literal(Vec<u8>),
    Call { function: &'a str, mode: i32, host_id: u32, arguments: Vec<NodeId>, lambdas: Vec<Vec<u8>> },
}

impl Program {
    /// The program, and the node of each expression.
    pub fn compile(exprs: &[Expr], spark: Arc<dyn Evaluator>) -> Result<(Self, Vec<NodeId>)> {
        let mut program = Self {
            nodes: Vec::new(),
            callees: Vec::new(),
            lazy_columns: Vec::new(),
            documents: HashMap::new(),
            spark,
            dictionary_allowance: Allowance::new(),
            room: Room::UNLIMITED,
        };
        let mut known = HashMap::new();
        let roots = exprs.iter().map(|expr| program.add(expr, MAX_DEPTH, &mut known));
        let roots = roots.collect::<Result<_>>()?;
        Ok((program, roots))
    }

    fn add<'a>(
        &mut self,
        expr: &'a Expr,
        levels: usize,
        known: &mut HashMap<(Identity<'a>, DataType), NodeId>,
    ) -> Result<NodeId> {
        let (Some(field), Some(kind), 1..) = (&expr.r#type, &expr.kind, levels) else {
            return Err(malformed("it is incomplete or too deep"));
        };
        let data_type = field.arrow_type()?;
        let mut arguments = Vec::new();
        let identity = match kind {
            &expr::Kind::Column(position) => Identity::Column(position),
            expr::Kind::Lazy(lazy) => Identity::Lazy { marks: lazy.marks },
            // The kind tells a string from a binary, and bytes tell 0.0 from -0.0.
            expr::Kind::Literal(_) => Identity::Literal(expr.encode_to_vec()),
            expr::Kind::Call(call) => {
                for argument in &call.arguments {
                    arguments.push(self.add(argument, levels - 1, known)?);
                }
                Identity::Call {
                    function: &call.function,
                    mode: call.mode,
                    host_id: call.host_id,
                    arguments: arguments.clone(),
                    lambdas: call.lambdas.iter().map(Message::encode_to_vec).collect(),
                }
            }
        };
        let identity = (identity, data_type.clone());
        if let Some(&id) = known.get(&identity) {
            self.nodes[id].is_shared = true;
            return Ok(id);
        }
        let kind = match kind {
            &expr::Kind::Column(position) => Kind::Column(position as usize),
            expr::Kind::Lazy(lazy) => {
                self.lazy_columns.push(PendingRows::new(lazy)?);
                let (values, marks) = (lazy.values as usize, lazy.marks as usize);
                Kind::Lazy { values, marks, column: self.lazy_columns.len() - 1 }
            }
            expr::Kind::Literal(literal) => {
                let value = Value::scalar(literal_array(literal, &data_type)?);
                Kind::Literal(if can_be_narrow(&data_type) { value.narrow() } else { value })
            }
            expr::Kind::Call(call) => {
                let signature = Signature {
                    name: &call.function,
                    mode: call.mode(),
                    result: field,
                    arguments: &call.arguments,
                    lambdas: &call.lambdas,
                    spark: &self.spark,
                    allows_fallback: call.host_id != NO_HOST_ID,
                    documents: self.documents.entry(arguments.first().copied()).or_default(),
                };
                let entry = registry::scalar(signature.name).ok_or_else(|| signature.unsupported())?;
                let function = (entry.factory)(&signature)?;
                let dictionary = DictionaryCache::default();
                let (host_id, result) = (call.host_id, field.clone());
                self.callees.push(Callee { entry, function, host_id, result, dictionary });
                Kind::Call { arguments, callee: self.callees.len() - 1 }
            }
        };
        self.nodes.push(Node { kind, data_type, is_shared: false });
        known.insert(identity, self.nodes.len() - 1);
        Ok(self.nodes.len() - 1)
    }

    /// Whether any of the expressions reads the input column at `position`.
    pub fn reads(&self, position: usize) -> bool {
        self.nodes.iter().any(|node| match node.kind {
            Kind::Column(column) => column == position,
            Kind::Lazy { values, marks, .. } => values == position || marks == position,
            Kind::Literal(_) | Kind::Call { .. } => false,
        })
    }

    pub fn run<'a>(&'a mut self, batch: &'a Batch) -> Run<'a> {
        let Self { nodes, callees, lazy_columns, spark, dictionary_allowance, room, .. } = self;
        dictionary_allowance.limit_to(room.bytes());
        let room = room.for_rows(batch.rows);
        let shared = vec![None; nodes.len()];
        Run {
            nodes,
            callees,
            lazy_columns,
            spark,
            dictionary_allowance,
            batch,
            shared,
            partial_results: 0,
            pending: None,
            room,
            shared_bytes: 0,
        }
    }
}

/// The rows in both sets.
pub fn narrowed(reach: Reach, passed: Option<BooleanBuffer>) -> Option<BooleanBuffer> {
    match (reach, passed) {
        (Some(reach), Some(passed)) => Some(reach & &passed),
        (None, Some(passed)) => (passed.count_set_bits() < passed.len()).then_some(passed),
        (reach, None) => reach.cloned(),
    }
}

fn is_empty(rows: &BooleanBuffer) -> bool {
    rows.set_indices().next().is_none()
}

/// The evaluation of one batch.
pub struct Run<'a> {
    nodes: &'a [Node],
    callees: &'a mut [Callee],
    lazy_columns: &'a [PendingRows],
    spark: &'a Arc<dyn Evaluator>,
    dictionary_allowance: &'a mut Allowance,
    batch: &'a Batch,
    shared: Vec<Option<Value>>,
    /// Counts the results that hold only for the rows in reach. Such a result cannot be shared.
    partial_results: usize,
    /// Set while a lazy column is evaluated: for each time that Spark was needed, the rows.
    pending: Option<Vec<BooleanBuffer>>,
    /// What is left beside the results that are held.
    pub room: Room,
    /// The size of the results in `shared`.
    shared_bytes: usize,
}

impl<'a> Run<'a> {
    pub fn data_type(&self, id: NodeId) -> &'a DataType {
        &self.nodes[id].data_type
    }

    /// The value is arbitrary in the rows out of `reach`, and these raise no error.
    pub fn evaluate(&mut self, id: NodeId, reach: Reach) -> Result<Value> {
        if let Some(value) = &self.shared[id] {
            return Ok(value.clone());
        }
        let node = &self.nodes[id];
        let (partial_results, pending) = (self.partial_results, self.pending.as_ref().map(Vec::len));
        let (room, shared_bytes) = (self.room, self.shared_bytes);
        let value = match &node.kind {
            Kind::Literal(value) => return Ok(value.clone()),
            &Kind::Column(position) => return self.column(position).map(Value::column),
            &Kind::Lazy { values, marks, column } => self.read_lazy(values, marks, column, reach)?,
            Kind::Call { arguments, callee } => self.call(*callee, arguments, &node.data_type, reach)?,
        };
        let is_complete = (reach.is_none() || self.partial_results == partial_results)
            && self.pending.as_ref().map(Vec::len) == pending;
        // The arguments are gone by now, but for those that are shared.
        let is_new = matches!(node.kind, Kind::Call { .. }) && !value.is_scalar;
        let bytes = if is_new { own_bytes(&value.array) } else { 0 };
        self.room = room.after(bytes + self.shared_bytes - shared_bytes)?;
        if node.is_shared && is_complete {
            self.shared_bytes += bytes;
            self.shared[id] = Some(value.clone());
        }
        Ok(value)
    }

    /// Evaluates without Spark. Also gives the rows that would need it, whose value is arbitrary.
    pub fn evaluate_lazily(&mut self, id: NodeId) -> Result<(Value, Option<BooleanBuffer>)> {
        self.pending = Some(Vec::new());
        let value = self.evaluate(id, None);
        let pending = self.pending.take().into_iter().flatten().reduce(|all, rows| &all | &rows);
        Ok((value?, pending))
    }

    fn column(&self, position: usize) -> Result<ArrayRef> {
        self.batch.columns.get(position).cloned().ok_or_else(|| malformed("no such column"))
    }

    fn read_lazy(&mut self, values: usize, marks: usize, column: usize, reach: Reach) -> Result<Value> {
        let (values, marks) = (self.column(values)?, Value::column(self.column(marks)?));
        if marks.is_all_null() {
            return Ok(Value::column(values));
        }
        self.partial_results += usize::from(reach.is_some());
        let marked = marks.valid_rows(self.batch.rows);
        let wanted = reach.map_or_else(|| marked.clone(), |reach| reach & &marked);
        if is_empty(&wanted) {
            return Ok(Value::column(values));
        }
        if let Some(pending) = &mut self.pending {
            pending.push(wanted);
            return Ok(Value::column(values));
        }
        let values = self.room.flatten(&values)?;
        self.lazy_columns[column]
            .compute(&values, &marks.array, &wanted, self.spark, self.room)
            .map(Value::column)
    }

    fn call(
        &mut self,
        callee: usize,
        arguments: &[NodeId],
        data_type: &DataType,
        reach: Reach,
    ) -> Result<Value> {
        if self.batch.rows == 0 || reach.is_some_and(is_empty) {
            self.partial_results += 1;
            return Ok(Value::null(data_type));
        }
        let values = self.evaluate_arguments(arguments, self.callees[callee].function.order, reach)?;
        match self.call_on_entries(callee, arguments, &values, data_type)? {
            Some(array) => Ok(Value::column(array)),
            None => self.call_on_rows(callee, arguments, values, data_type, reach),
        }
    }

    fn evaluate_arguments(&mut self, arguments: &[NodeId], order: Order, reach: Reach) -> Result<Vec<Value>> {
        let rows = self.batch.rows;
        let mut ids = arguments.to_vec();
        if matches!(order, Order::Backwards(_)) {
            ids.reverse();
        }
        // Columns and literals cannot fail, so guards are needed only up to the last call.
        let last_call =
            ids.iter().rposition(|&id| matches!(self.nodes[id].kind, Kind::Call { .. } | Kind::Lazy { .. }));
        let mut values = Vec::with_capacity(ids.len());
        let mut remaining = reach.cloned();
        let mut branch = None;
        for (position, &id) in ids.iter().enumerate() {
            let value = self.evaluate(id, branch.take().as_ref().or(remaining.as_ref()))?;
            match order {
                _ if Some(position) >= last_call => {}
                Order::While(guard) | Order::Backwards(guard) => {
                    remaining = narrowed(remaining.as_ref(), guard(&value, rows)?);
                }
                Order::Branches if position % 2 == 0 => {
                    let taken = value.rows_that_are(true, rows);
                    let others = narrowed(remaining.as_ref(), Some(!&taken));
                    branch = narrowed(remaining.as_ref(), Some(taken.clone())).or(Some(taken));
                    remaining = others;
                }
                Order::Branches | Order::Eager => {}
            }
            values.push(value);
        }
        if matches!(order, Order::Backwards(_)) {
            values.reverse();
        }
        Ok(values)
    }

    /// For a call whose only argument besides literals is dictionary-encoded.
    fn call_on_entries(
        &mut self,
        callee: usize,
        arguments: &[NodeId],
        values: &[Value],
        data_type: &DataType,
    ) -> Result<Option<ArrayRef>> {
        let (nodes, room) = (self.nodes, self.room);
        let mut varying =
            (0..arguments.len()).filter(|&at| !matches!(nodes[arguments[at]].kind, Kind::Literal(_)));
        let (Some(position), None) = (varying.next(), varying.next()) else { return Ok(None) };
        let Some(column) = values[position].array.as_dictionary_opt::<Int32Type>() else { return Ok(None) };
        let Callee { function, dictionary, .. } = &mut self.callees[callee];
        if function.takes_dictionaries || (!function.is_strict && column.null_count() > 0) {
            return Ok(None);
        }
        dictionary.apply(column, self.dictionary_allowance, |entries, bytes| {
            let mut room = room.at_most(bytes);
            let mut values = values.to_vec();
            values[position] = Value::column(Arc::clone(entries));
            let values = prepare(function, nodes, arguments, values, &mut room).ok()?;
            let output = invoke(function, &values, entries.len(), data_type, None, room, true).ok()?;
            output.fallback.is_none().then_some(output.array)
        })
    }

    fn call_on_rows(
        &mut self,
        callee: usize,
        arguments: &[NodeId],
        values: Vec<Value>,
        data_type: &DataType,
        reach: Reach,
    ) -> Result<Value> {
        let Callee { entry, function, host_id, result, .. } = &mut self.callees[callee];
        if function.is_strict && values.iter().any(Value::is_all_null) {
            return Ok(Value::null(data_type));
        }
        let values = prepare(function, self.nodes, arguments, values, &mut self.room)?;
        let is_scalar = values.iter().all(|value| value.is_scalar);
        let batch_reach = reach;
        let (rows, reach) = if is_scalar { (1, None) } else { (self.batch.rows, reach) };
        let mut room = self.room.for_rows(rows);
        let is_speculative = self.pending.is_some();
        let Output { array, fallback } =
            invoke(function, &values, rows, data_type, reach, room, is_speculative)?;
        if reach.is_some() && (function.is_costly || fallback.is_some()) {
            self.partial_results += 1;
        }
        let value = Value { array, is_scalar };
        let fallback = fallback.map(|rows| reach.map_or_else(|| rows.clone(), |reach| reach & &rows));
        let Some(fallback) = fallback.filter(|rows| !is_empty(rows)) else { return Ok(value) };
        if !entry.facts.can_fall_back {
            let what = format!("{} left a row to Spark, which its entry rules out", entry.name);
            return Err(FailureKind::Internal.because(what));
        }
        if let Some(pending) = &mut self.pending {
            let all_reached =
                || batch_reach.cloned().unwrap_or_else(|| BooleanBuffer::new_set(self.batch.rows));
            // What the kernel left in these rows must not reach one whose cost depends on it.
            let array = with_nulls(value.array, Some(&NullBuffer::new(!&fallback)))?;
            pending.push(if is_scalar { all_reached() } else { fallback });
            return Ok(Value { array, is_scalar });
        }
        let computed = room.flatten(&value.widen(data_type).array)?;
        let wide = |(value, &id): (Value, &NodeId)| value.widen(&self.nodes[id].data_type);
        let values: Vec<_> = values.into_iter().zip(arguments).map(wide).collect();
        let array = fallback::resolve(self.spark, *host_id, values, &computed, result, &fallback, room)?;
        Ok(Value { array, is_scalar })
    }
}

/// Removes the encodings that the kernel does not take.
fn prepare(
    function: &Function,
    nodes: &[Node],
    arguments: &[NodeId],
    values: Vec<Value>,
    room: &mut Room,
) -> Result<Vec<Value>> {
    let plain = |(value, &id): (Value, &NodeId)| {
        let value = if function.takes_narrow { value } else { value.widen(&nodes[id].data_type) };
        let is_taken = function.takes_dictionaries
            || (function.takes_references && as_references(&value.array).is_some())
            || (function.takes_long_strings && has_long_strings(&value.array));
        Ok(if is_taken { value } else { Value { array: room.flatten(&value.array)?, ..value } })
    };
    values.into_iter().zip(arguments).map(plain).collect()
}

/// Runs the kernel. The output leaves only wanted rows to Spark, and at least one if any.
fn invoke(
    function: &mut Function,
    values: &[Value],
    rows: usize,
    data_type: &DataType,
    reach: Reach,
    room: Room,
    is_speculative: bool,
) -> Result<Output> {
    let mut wanted = reach.filter(|_| function.is_costly).map(|reach| NullBuffer::new(reach.clone()));
    if function.is_strict {
        if values.iter().any(Value::is_all_null) {
            return Ok(arrow_array::new_null_array(data_type, rows).into());
        }
        for value in values {
            wanted = NullBuffer::union(wanted.as_ref(), value.nulls(rows).as_ref());
        }
    }
    let arguments = Arguments { values, rows, wanted, data_type, room, is_speculative };
    let Output { array, fallback } = (function.kernel)(&arguments)?;
    let wanted = arguments.wanted.as_ref();
    let array = if data_type.is_nested() { relabel(&array, data_type)? } else { array };
    let fallback = fallback.map(|rows| wanted.map_or_else(|| rows.clone(), |wanted| wanted.inner() & &rows));
    Ok(Output { array: with_nulls(array, wanted)?, fallback: fallback.filter(|rows| !is_empty(rows)) })
}
