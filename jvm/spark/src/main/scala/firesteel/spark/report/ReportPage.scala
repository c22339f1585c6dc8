package firesteel.spark.report

import scala.xml.Node

/** The Firesteel tab of Spark's web UI. XML literals escape all text that they are given. */
private[report] object ReportPage {
  private val ShownObstacles = 100

  def of(ledger: Ledger): Seq[Node] = {
    val costs = ledger.total
    val (rows, rest) = (costs.table.init.take(1 + ShownObstacles), costs.table.last)
    <div>
      <p id="firesteel-summary">{costs.headline}, in the queries and jobs that have ended.</p>
      <h4>Where the time went</h4>
      {
      table("firesteel-costs", "Name", "Kind", "Seconds", "Share", "Reason", "What to do")(
        (rows :+ rest).map(row)
      )
    }
      <h4>The costliest queries</h4>
      {
      table("firesteel-queries", "ID", "Description", "Seconds", "Native", "Costliest obstacle")(
        ledger.costliestQueries.map(row)
      )
    }
    </div>
  }

  private def row(cost: Cost): Node =
    <tr>
      <td>{cost.name}</td>
      <td>{cost.kind}</td>
      <td>{seconds(cost.seconds)}</td>
      <td>{percent(cost.share)}</td>
      <td>{cost.reason.mkString}</td>
      <td>{cost.advice.mkString}</td>
    </tr>

  private def row(query: QueryCosts): Node = {
    val worst = query.costs.ranked.headOption.map(it => s"${it.name}: ${it.reason.mkString}")
    <tr>
      <td><a href={s"../SQL/execution/?id=${query.id}"}>{query.id}</a></td>
      <td style="overflow-wrap: anywhere">{query.description}</td>
      <td>{seconds(query.costs.total / 1e9)}</td>
      <td>{percent(query.costs.nativeShare)}</td>
      <td>{worst.mkString}</td>
    </tr>
  }

  private def table(id: String, headings: String*)(rows: Seq[Node]): Node =
    <table id={id} class="table table-bordered table-sm table-striped">
      <thead><tr>{headings.map(it => <th>{it}</th>)}</tr></thead>
      <tbody>{rows}</tbody>
    </table>

  private def seconds(value: Double): String = f"$value%.2f"

  private def percent(share: Double): String = f"${100 * share}%.0f%%"
}
