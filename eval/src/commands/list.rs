//! `list`: what can be named on the command line.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use cyclestack_model::{CoreConfig, CoreField, RandomProgram};
use cyclestack_policies::Policies;
use cyclestack_spec::Stage;

use super::flags::TableFlags;
use super::{Context, Status};
use crate::error::Result;
use crate::report::table::{Cell, Format, Table, render_all};
use crate::run::{core_named, workloads};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cyclestack list policies")]
pub(super) struct Args {
    /// What to list [default: policies, workloads and cores]
    #[arg(value_enum, ignore_case = true)]
    what: Option<What>,
    /// The preset or core file whose fields are listed
    #[arg(long, value_name = "NAME|FILE", default_value = "boom")]
    core: PathBuf,
    #[command(flatten)]
    table: TableFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    /// For --policy
    Policies,
    /// For --policy NAME:setting=value
    Settings,
    /// The built-in inputs
    Workloads,
    /// For --core
    Cores,
    /// For core files, with the values of --core
    Fields,
    /// For random:SEED:knob=value
    Knobs,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let (format, core) = (self.table.format, &core_named(Path::new(""), &self.core)?);
        let overview =
            [("policy", What::Policies), ("workload", What::Workloads), ("core", What::Cores)];
        let text = match self.what {
            Some(What::Fields) if format == Format::Table => core_file(core),
            Some(what) => what.table(context.policies, core, format).render(format),
            None if format.for_people() => render_all(
                &overview.map(|(_, what)| what.table(context.policies, core, format)),
                format,
            ),
            None => {
                let mut all = Table::new(["kind", "name", "description"]);
                for (kind, what) in overview {
                    for row in what.table(context.policies, core, format).rows {
                        all.push(
                            [Cell::text(kind)]
                                .into_iter()
                                .chain(row.first().cloned())
                                .chain(row.last().cloned()),
                        );
                    }
                }
                all.render(format)
            }
        };
        self.table.output.write(text)?;
        Ok(Status::Fine)
    }
}

/// A core file that sets every field, with a comment on each.
fn core_file(core: &CoreConfig) -> String {
    let field = |field: &CoreField| {
        let takes = Some(field.takes()).filter(|it| !it.is_empty()).map(|it| format!(" # {it}"));
        let help = textwrap::indent(&textwrap::fill(field.help, 98), "# ");
        format!("{help}\n{} = {}{}\n\n", field.name, field.value(), takes.unwrap_or_default())
    };
    core.fields().iter().map(field).collect()
}

impl What {
    fn table(self, policies: &Policies, core: &CoreConfig, format: Format) -> Table {
        fn table<const N: usize>(
            header: [&str; N],
            rows: impl Iterator<Item = [String; N]>,
        ) -> Table {
            Table::new(header).with_rows(rows.map(|row| row.map(Cell::Text).into()))
        }
        let column = |people, scripts| if format.for_people() { people } else { scripts };
        let policies = policies.all().iter();
        match self {
            What::Policies => {
                let rows = policies.map(|policy| {
                    let about = policy.about();
                    let stage = if about.stages.len() == Stage::BOTH.len() {
                        "both".into()
                    } else {
                        about.stages.iter().map(|stage| stage.name()).collect()
                    };
                    [
                        about.name.into(),
                        stage,
                        about.exact.map(|exact| exact.to_string()).unwrap_or_default(),
                        about.summary.into(),
                    ]
                });
                table(
                    ["policy", "stage", column("unbiased by", "zero_bias_by"), "description"],
                    rows,
                )
            }
            What::Settings => {
                let rows = policies.flat_map(|policy| {
                    let row = |p: cyclestack_spec::Parameter| {
                        [policy.to_string(), p.name.into(), p.value, p.help.into(), p.takes]
                    };
                    policy.parameters().into_iter().map(row)
                });
                table(["policy", "setting", "default", "description", "takes"], rows)
            }
            What::Workloads => {
                let rows = workloads::all().iter().map(|w| {
                    [w.name, if w.in_suite { "yes" } else { "no" }, w.description].map(String::from)
                });
                table(["workload", column("in suite", "in_suite"), "description"], rows)
            }
            What::Cores => table(
                ["core", "description"],
                CoreConfig::presets().map(|(name, what)| [name.into(), what.into()]),
            ),
            What::Fields => {
                let rows = core.fields().into_iter();
                let rows = rows.map(|it| [it.name.clone(), it.value(), it.takes(), it.help.into()]);
                table(["field", "value", "takes", "description"], rows)
            }
            What::Knobs => {
                let rows = RandomProgram::knobs()
                    .iter()
                    .map(|knob| [knob.name().into(), knob.limits(), knob.help().into()]);
                table(["knob", "takes", "description"], rows)
            }
        }
    }
}
