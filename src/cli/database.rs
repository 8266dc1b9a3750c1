//! The other files of a program, for a search of one file, from the build's `compile_commands.json`.

use super::options;
use super::streams::Streams;
use crate::backend::c::driver;
use crate::diagnostic::Result;
use crate::evaluate::Observer;
use crate::frontend::defines_main;
use crate::run::{Job, Loaded, Settings};
use crate::survey::Program;

/// The rest of the program from the build's database, if the search needs a program and the named files do not make one.
/// Its objects last as long as what is returned.
pub fn complete_program(
    (input, loaded): (&options::Input, &Loaded),
    settings: &mut Settings,
    job: &mut Job,
    streams: &mut Streams,
) -> Result<Option<Program>> {
    let has_sizes = !settings.values.is_empty() || job.tasks.iter().any(|task| !task.sizes.is_empty());
    if input.toolchain.compile_commands.is_none() || has_sizes {
        return Ok(None);
    }
    let needs_sizes = job
        .tasks
        .iter()
        .any(|task| driver::inputs(loaded.regions[task.index].scop()).into_values().any(|needed| needed));
    let has_main = loaded.program.has_main || settings.others.iter().any(|path| defines_main(path).unwrap_or(false));
    let files = [&[loaded.program.source.named().to_owned()], &settings.others[..]].concat();
    // The notes on the database have been given.
    let quiet = &mut Streams { out: &mut *streams.out, err: &mut std::io::sink(), interactive: false };
    let inputs = input.toolchain.inputs(&files, quiet)?;
    let named: Vec<_> = inputs.iter().filter(|input| input.is_named).cloned().collect();
    let is_whole = || has_main && Program::read(named.clone()).is_ok_and(|program| program.original().is_ok());
    if !(has_main || needs_sizes) || named.len() == inputs.len() || is_whole() {
        return Ok(None);
    }
    let built = Program::read(inputs).and_then(|program| Ok((program.objects_without(0)?, program)));
    match built {
        Ok((objects, program)) => {
            settings.objects = Some(objects);
            job.options["database_sources"] = program.digest()?.into();
            Ok(Some(program))
        }
        Err(error) => {
            streams.note(&error.to_string().replacen("error:", "note: the database's other files are not used:", 1));
            Ok(None)
        }
    }
}
