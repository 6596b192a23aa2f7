use anyhow::Result;
use gemmsmith::{geometry::routine::Variant, runtime::driver::Driver, tune::CountedProblem};

use crate::{
    measure::{Values, check},
    picks::Picks,
    problems::Problems,
    routines,
    row::{self, Row},
    session::Session,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    problems: Problems,
    #[command(flatten)]
    picks: Picks,
    #[command(flatten)]
    values: Values,
    /// Run these routines in place of GEMM, such as gemv, syrk or trsm:right:upper:unit
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with_all = ["params", "candidates", "data"])]
    routine: Vec<Variant>,
}

pub fn run<D: Driver>(session: &Session, arguments: &Arguments) -> Result<()> {
    let problems = arguments.problems.list(session, &[])?;
    let tasks = routines::tasks(session, &arguments.routine, &problems)?;
    let engine = session.engine::<D>()?;
    session.check_room(&engine, &problems)?;
    let check_product = |problem: &CountedProblem| {
        Ok(arguments
            .picks
            .of(&engine, problem)?
            .into_iter()
            .map(|pick| check(session, &engine, problem, pick, arguments.values.data))
            .collect())
    };
    row::verdict(&if tasks.is_empty() {
        arguments.picks.compile_ahead(&engine, &problems, false)?;
        super::each(session, &problems, |problem| Row::new(&engine, &problem.geometry, None), check_product)?
    } else {
        super::each(session, &tasks, |task| task.row(&engine), |task| Ok(vec![task.check(session, &engine)?]))?
    })
}
