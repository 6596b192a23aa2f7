//! The search, on recorded timings and on a simulated device.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    time::Duration,
};

use gemmsmith_find::{Evaluator, Failure, Halt, Options, Outcome, Statistic, fingerprint, search};
use gemmsmith_geometry::{Constraints, DeviceProfile, Geometry, HyperParams};
use gemmsmith_select::{Calibration, Coefficients, Policy, Selector};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const LAP: Duration = Duration::from_millis(10);
const PROBLEM: &str = "700x90x900";

/// Answers from a function of the candidate and of how often it was timed before. Each answer takes one lap.
struct Simulated<'a> {
    time: &'a dyn Fn(&HyperParams, usize) -> Result<f64, Failure>,
    wrong: HashSet<HyperParams>,
    timed: Vec<HyperParams>,
    elapsed: Duration,
}

impl Evaluator for Simulated<'_> {
    fn measure(&mut self, params: &HyperParams, _: f64) -> Result<f64, Failure> {
        let result = (self.time)(params, self.timed.iter().filter(|&earlier| earlier == params).count());
        self.timed.push(*params);
        self.elapsed += if matches!(result, Err(Failure::Refused(_))) { LAP / 100 } else { LAP };
        result
    }

    fn verify(&mut self, params: &HyperParams) -> Result<f64, Failure> {
        if self.wrong.contains(params) { Err(Failure::Wrong("on purpose".into())) } else { Ok(1e-7) }
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

struct Setting {
    geometry: Geometry,
    profile: DeviceProfile,
    policy: Policy,
    options: Options,
    wrong: HashSet<HyperParams>,
}

impl Setting {
    fn new(problem: &str, laps: u32) -> Self {
        let geometry = problem.parse().unwrap();
        let profile = DeviceProfile::hopper();
        let mut policy = Policy::default();
        // The generic coefficients keep the simulated device as it is when Hopper's are fitted again.
        policy.calibration = Some(Calibration::new(&profile, &Coefficients::generic().to_table()).into());
        let mut setting = Self { geometry, profile, policy, options: Options::default(), wrong: HashSet::new() };
        setting.options.halt = Halt::within(LAP * laps);
        setting.options.incumbents = vec![setting.selector().rank(&[])[0].derived.params];
        setting
    }

    fn selector(&self) -> Selector<'_> {
        Selector::new(self.geometry, &self.profile, &self.policy)
    }

    /// The model's time, with a bias of up to 6% for each key's value, which the model does not know.
    fn truth(&self, params: &HyperParams) -> f64 {
        let bias = |(index, value): (u64, u32)| {
            ChaCha8Rng::seed_from_u64(index << 32 | u64::from(value)).random_range(0.94..1.06)
        };
        self.selector().admit(params).unwrap().seconds * (0..).zip(params.values()).map(bias).product::<f64>()
    }

    fn run_with(&self, time: &dyn Fn(&HyperParams, usize) -> Result<f64, Failure>) -> (Outcome, Vec<HyperParams>) {
        let mut device = Simulated { time, wrong: self.wrong.clone(), timed: Vec::new(), elapsed: Duration::ZERO };
        (search(&self.selector(), &self.options, &mut device, &mut |_| {}), device.timed)
    }

    fn run(&self) -> (Outcome, Vec<HyperParams>) {
        self.run_with(&|params, _| Ok(self.truth(params)))
    }
}

#[test]
fn on_recorded_timings_half_of_the_evaluations_come_near_the_best() {
    let mut lines = include_str!("recorded.txt").lines().filter(|line| !line.starts_with('#'));
    let problem = lines.next().unwrap();
    let recorded: HashMap<HyperParams, f64> = lines
        .map(|line| line.split_once(' ').unwrap())
        .map(|(seconds, params)| (params.parse().unwrap(), seconds.parse().unwrap()))
        .collect();
    let best = recorded.values().copied().fold(f64::MAX, f64::min);
    for seed in 0..4 {
        let mut setting = Setting::new(problem, recorded.len() as u32 / 2 + 40);
        setting.options.seed = seed;
        let (outcome, _) =
            setting.run_with(&|params, _| recorded.get(params).copied().ok_or(Failure::Refused("unknown".into())));
        assert!(best / outcome.winner.unwrap().seconds >= 0.97, "seed {seed}: {:?}", outcome.winner);
    }
}

#[test]
fn it_improves_on_the_model_across_families_and_repeats_no_candidate() {
    let setting = Setting::new(PROBLEM, 400);
    let (outcome, timed) = setting.run();
    assert!(outcome.winner.unwrap().seconds < 0.95 * outcome.incumbents[0].unwrap().seconds);
    assert!(timed.iter().map(HyperParams::family).collect::<HashSet<_>>().len() > 1);
    assert_eq!(timed.iter().collect::<HashSet<_>>().len(), outcome.evaluations);
}

#[test]
fn a_seed_replays_the_search() {
    let mut setting = Setting::new(PROBLEM, 200);
    let first = setting.run();
    assert_eq!(setting.run(), first);
    setting.options.seed = 1;
    assert_ne!(setting.run().1, first.1);
}

#[test]
fn the_time_includes_the_final_race() {
    for laps in [100, 500] {
        let share = Setting::new(PROBLEM, laps).run().0.elapsed.div_duration_f64(LAP * laps);
        assert!((0.9..=1.1).contains(&share), "{laps}: {share}");
    }
}

#[test]
fn with_no_time_the_default_wins_and_minima_override_it() {
    let mut setting = Setting::new(PROBLEM, 0);
    let (outcome, _) = setting.run();
    assert_eq!((outcome.evaluations, outcome.winner.unwrap().params), (0, setting.options.incumbents[0]));
    setting.options.halt.min_runs = 2;
    assert_eq!(setting.run().0.descents.len(), 2);
}

#[test]
fn a_descent_ends_where_every_kernel_is_as_fast() {
    let mut setting = Setting::new(PROBLEM, 0);
    setting.options.halt.min_runs = 1;
    assert_eq!(setting.run_with(&|_, _| Ok(1e-5)).0.evaluations, 301);
}

#[test]
fn neither_a_zero_nor_a_lucky_run_wins() {
    let setting = Setting::new(PROBLEM, 200);
    let (honest, timed) = setting.run();
    let slowest = *timed[..5].iter().max_by(|a, b| setting.truth(a).total_cmp(&setting.truth(b))).unwrap();
    for reading in [0.0, 1e-9, f64::NAN] {
        let (outcome, _) = setting.run_with(&|params, before| {
            Ok(if *params == slowest && before == 0 { reading } else { setting.truth(params) })
        });
        let winner = outcome.winner.unwrap();
        assert!(winner.params != slowest && winner.seconds == setting.truth(&winner.params));
        assert!(winner.seconds < 1.05 * honest.winner.unwrap().seconds, "{reading}");
    }
}

#[test]
fn failures_are_counted_and_a_wrong_winner_gives_way() {
    let mut setting = Setting::new(PROBLEM, 200);
    let (honest, _) = setting.run();
    setting.wrong.insert(honest.winner.unwrap().params);
    let (outcome, _) = setting.run();
    assert!(!setting.wrong.contains(&outcome.winner.unwrap().params));
    assert!(matches!(outcome.failures[..], [(_, Failure::Wrong(_))]));

    let (outcome, _) = setting.run_with(&|_, _| Err(Failure::Hung));
    assert!(outcome.winner.is_none() && outcome.evaluations > 10 && outcome.failures.len() >= outcome.evaluations);
}

#[test]
fn one_constraint_bounds_the_search_and_the_other_only_its_starts() {
    let pins: Constraints = "C_ICE1_UNR8".parse().unwrap();
    let mut setting = Setting::new(PROBLEM, 200);
    setting.options.incumbents.clear();
    setting.options.start = pins.clone();
    let (_, timed) = setting.run();
    assert!(pins.admit(&timed[0]) && !timed.iter().all(|params| pins.admit(params)));

    setting.options.start = Constraints::default();
    setting.policy.constraints = pins.clone();
    let (_, timed) = setting.run();
    assert!(timed.len() > 100 && timed.iter().all(|params| pins.admit(params)));
}

#[test]
fn statistics_ignore_what_no_clock_could_give() {
    let of = |statistic: Statistic| statistic.of(&[0.0, 6.0, 1.0, f64::NAN, 2.0]).unwrap();
    assert_eq!([Statistic::Min, Statistic::Median, Statistic::Mean].map(of), [1.0, 2.0, 3.0]);
}

#[test]
fn a_family_that_never_verifies_gives_way_after_a_few_tries() {
    let mut setting = Setting::new(PROBLEM, 300);
    let (honest, timed) = setting.run();
    let family = honest.winner.unwrap().params.family();
    setting.wrong.extend(timed.into_iter().filter(|params| params.family() == family));
    assert!(setting.wrong.len() > 50);
    let (outcome, _) = setting.run();
    assert_ne!(outcome.winner.unwrap().params.family(), family);
    assert!(outcome.failures.len() <= 14, "{}", outcome.failures.len());
}

#[test]
fn on_a_noisy_device_a_slower_newcomer_does_not_displace_the_incumbent() {
    let setting = Setting::new(PROBLEM, 1000);
    let incumbent = setting.options.incumbents[0];
    for seed in 0..20 {
        let noise = RefCell::new(ChaCha8Rng::seed_from_u64(seed));
        let time = |params: &HyperParams, _| {
            Ok(if *params == incumbent { 1.0 } else { 1.08 } * noise.borrow_mut().random_range(1.0..1.5))
        };
        assert_eq!(setting.run_with(&time).0.winner.unwrap().params, incumbent, "seed {seed}");
    }
}

#[test]
fn a_winner_s_time_is_not_the_lucky_one_that_chose_it() {
    let setting = Setting::new(PROBLEM, 1000);
    let incumbent = setting.options.incumbents[0];
    let gain = |seed| {
        let noise = RefCell::new(ChaCha8Rng::seed_from_u64(seed));
        let time = |params: &HyperParams, _| {
            Ok(if *params == incumbent { 1.0 } else { 0.7 } * noise.borrow_mut().random_range(0.8..1.2))
        };
        let (outcome, _) = setting.run_with(&time);
        assert!((0.04..0.16).contains(&outcome.spread.unwrap()), "{:?}", outcome.spread);
        outcome.incumbents[0].unwrap().seconds / outcome.winner.unwrap().seconds
    };
    let mean = (0..20).map(gain).sum::<f64>() / 20.0;
    assert!((mean * 0.7 - 1.0).abs() < 0.02, "{mean}");
}

#[test]
fn a_gain_within_the_noise_keeps_the_present_kernel() {
    let setting = Setting::new(PROBLEM, 1000);
    let present = setting.options.incumbents[0];
    for seed in 0..20 {
        let noise = RefCell::new(ChaCha8Rng::seed_from_u64(seed));
        let time = |params: &HyperParams, _| {
            Ok(if *params == present { 1.0 } else { 0.99 } * noise.borrow_mut().random_range(0.8..1.2))
        };
        assert_eq!(setting.run_with(&time).0.winner.unwrap().params, present, "seed {seed}");
    }
}

#[test]
fn a_search_that_has_stopped_improving_ends_early_if_it_may() {
    let mut setting = Setting::new(PROBLEM, 3000);
    let share_spent = |setting: &Setting| {
        let (outcome, _) = setting.run_with(&|_, _| Ok(1e-5));
        (outcome.is_stalled, outcome.elapsed.div_duration_f64(LAP * 3000) < 0.5)
    };
    assert_eq!(share_spent(&setting), (false, false));
    setting.options.ends_when_stalled = true;
    assert_eq!(share_spent(&setting), (true, true));
}

#[test]
fn a_second_search_goes_on_from_the_best_of_the_first_and_repeats_no_other() {
    let mut setting = Setting::new(PROBLEM, 100);
    let (first, tried) = setting.run();
    setting.options.tried = tried.iter().map(fingerprint).collect();
    setting.options.warm = vec![first.winner.unwrap().params];
    let (second, timed) = setting.run();
    let repeated: HashSet<_> = timed.into_iter().filter(|params| tried.contains(params)).collect();
    assert_eq!(repeated, [setting.options.incumbents[0], setting.options.warm[0]].into());
    assert!(second.winner.unwrap().seconds < first.winner.unwrap().seconds);
}

#[test]
fn a_search_can_be_held_to_some_programs() {
    let mut setting = Setting::new(PROBLEM, 300);
    let programs: HashSet<_> = setting.selector().rank(&[]).iter().map(|choice| choice.derived.program_key()).collect();
    setting.options.programs = Some(programs.clone());
    let (outcome, timed) = setting.run();
    assert!(outcome.evaluations > programs.len());
    assert!(timed.iter().all(|params| programs.contains(&setting.selector().derive(params).unwrap().program_key())));
}
