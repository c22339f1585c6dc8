//! The columns of each table.

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator, PartSuppGenerator,
    RegionGenerator, SupplierGenerator,
};

use crate::columns::{date, decimal, integer, key, text, whole_decimal};

const BATCH_ROWS: usize = 8192;

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

/// Each column is named after its field in the generator's row, and made by the function given.
macro_rules! table {
    ($generator:ident($scale:expr), $($column:ident: $kind:ident),+ $(,)?) => {{
        let mut source = $generator::new($scale, 1, 1).into_iter();
        Box::new(std::iter::from_fn(move || {
            let rows: Vec<_> = source.by_ref().take(BATCH_ROWS).collect();
            (!rows.is_empty()).then(|| {
                RecordBatch::try_from_iter_with_nullable([
                    $((stringify!($column), $kind(rows.iter().map(|row| &row.$column)), false)),+
                ])
            })
        }))
    }};
}

#[rustfmt::skip]
pub fn all(scale: f64) -> [(&'static str, Batches); 8] {
    [
        ("region", table!(RegionGenerator(scale), r_regionkey: key, r_name: text, r_comment: text)),
        ("nation", table!(NationGenerator(scale),
            n_nationkey: key, n_name: text, n_regionkey: key, n_comment: text)),
        ("supplier", table!(SupplierGenerator(scale),
            s_suppkey: key, s_name: text, s_address: text, s_nationkey: key, s_phone: text,
            s_acctbal: decimal, s_comment: text)),
        ("customer", table!(CustomerGenerator(scale),
            c_custkey: key, c_name: text, c_address: text, c_nationkey: key, c_phone: text,
            c_acctbal: decimal, c_mktsegment: text, c_comment: text)),
        ("part", table!(PartGenerator(scale),
            p_partkey: key, p_name: text, p_mfgr: text, p_brand: text, p_type: text, p_size: integer,
            p_container: text, p_retailprice: decimal, p_comment: text)),
        ("partsupp", table!(PartSuppGenerator(scale),
            ps_partkey: key, ps_suppkey: key, ps_availqty: integer, ps_supplycost: decimal,
            ps_comment: text)),
        ("orders", table!(OrderGenerator(scale),
            o_orderkey: key, o_custkey: key, o_orderstatus: text, o_totalprice: decimal, o_orderdate: date,
            o_orderpriority: text, o_clerk: text, o_shippriority: integer, o_comment: text)),
        ("lineitem", table!(LineItemGenerator(scale),
            l_orderkey: key, l_partkey: key, l_suppkey: key, l_linenumber: integer,
            l_quantity: whole_decimal, l_extendedprice: decimal, l_discount: decimal, l_tax: decimal,
            l_returnflag: text, l_linestatus: text, l_shipdate: date, l_commitdate: date,
            l_receiptdate: date, l_shipinstruct: text, l_shipmode: text, l_comment: text)),
    ]
}
