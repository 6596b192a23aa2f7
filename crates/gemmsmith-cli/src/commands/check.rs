use anyhow::Result;
use gemmsmith::Geometry;

use crate::{
    backend::Backend,
    measure::{Picks, Values, check},
    problems::Problems,
    row,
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
}

pub fn run<D: Backend>(session: &Session, arguments: &Arguments) -> Result<()> {
    let problems = arguments.problems.list(session, &[])?;
    let engine = session.engine::<D>()?;
    session.check_room(&engine, &problems)?;
    let rows = |problem: &Geometry| {
        Ok(arguments
            .picks
            .of(&engine, problem)?
            .into_iter()
            .map(|pick| check(session, &engine, problem, pick, arguments.values.data))
            .collect())
    };
    row::verdict(&super::each(session, &engine, &problems, |problem| problem, rows)?)
}
