//! Whether two builds print the same, apart from what differs between any two runs, such as the time that they took.

/// A number beside one of these units is a time or a rate, and so is one after one of the labels.
const UNITS: [&str; 14] =
    ["seconds", "second", "secs", "sec", "s", "ms", "msec", "us", "µs", "ns", "minutes", "mflops", "gflops", "fps"];
const LABELS: [&str; 8] = ["time", "times", "timer", "runtime", "walltime", "elapsed", "took", "flops"];
/// Such a word names the numbers up to so many words after it, as in `Time in seconds = 1.5`.
const LABEL_WORDS: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Agreement {
    /// With the number of words that were passed over.
    Same(usize),
    /// The original's own runs do not have the same lines.
    Unrepeatable,
    /// With the first line of each that differs.
    Differs([String; 2]),
}

fn has_digit(word: &str) -> bool {
    word.contains(|letter: char| letter.is_ascii_digit())
}

fn has_any(word: &str, list: &[&str]) -> bool {
    word.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(|part| list.contains(&part))
}

/// Whether the word at `at` of a line is a time or a rate, by its label or its unit.
fn is_timing(words: &[&str], at: usize) -> bool {
    // The unit of an earlier number is no label of this one.
    let is_unit = |place: usize| place > 0 && has_digit(words[place - 1]) && has_any(words[place], &UNITS);
    let places = (0..at).rev().take(LABEL_WORDS).take_while(|&place| !has_digit(words[place]) && !is_unit(place));
    let is_labelled = places
        .map(|place| &words[place])
        .chain([&words[at]])
        .any(|word| has_any(word, &LABELS) || has_any(word, &UNITS));
    // A word with a colon or an equals sign is the label of what follows it.
    let after = words.get(at + 1).filter(|word| !word.contains([':', '=']) && words.get(at + 2) != Some(&"="));
    has_digit(words[at]) && (is_labelled || after.is_some_and(|word| has_any(word, &UNITS)))
}

/// Whether both words are numbers, with the same text around them, that are within a relative `tolerance`, or a step of their
/// last printed digit apart.
fn are_close(one: &str, other: &str, tolerance: f64) -> bool {
    let number = |word: &str| {
        let digits =
            word.trim_matches(|letter: char| !letter.is_ascii_digit() && !"-.".contains(letter)).trim_end_matches('.');
        let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
        let step = 10f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(mantissa.split_once('.')?.1.len() as i32));
        Some((digits.parse::<f64>().ok()?, step, word.replace(digits, "")))
    };
    number(one).zip(number(other)).is_some_and(|((a, step, around), (b, _, others_around))| {
        around == others_around && (a - b).abs() <= (tolerance * a.abs().max(b.abs())).max(1.5 * step)
    })
}

/// Compares what the patched program has printed with the runs of the original, of which there is at least one. With a
/// `tolerance`, reals may differ by rounding.
pub fn compare(originals: &[&str], patched: &str, tolerance: Option<f64>) -> Agreement {
    if originals.contains(&patched) {
        return Agreement::Same(0);
    }
    let originals: Vec<Vec<_>> = originals.iter().map(|text| text.lines().collect()).collect();
    let patched: Vec<_> = patched.lines().collect();
    if originals.iter().any(|lines| lines.len() != originals[0].len()) {
        return Agreement::Unrepeatable;
    }
    let mut passed_over = 0;
    for at in 0..patched.len().max(originals[0].len()) {
        let lines = [&originals[0], &patched].map(|lines| lines.get(at).copied());
        let differs = || Agreement::Differs(lines.map(|line| line.unwrap_or("(the end)").to_owned()));
        let [Some(first), Some(new)] = lines else { return differs() };
        if first == new {
            continue;
        }
        let old: Vec<Vec<_>> = originals.iter().map(|lines| lines[at].split_whitespace().collect()).collect();
        let new: Vec<_> = new.split_whitespace().collect();
        if old.iter().any(|words| words.len() != old[0].len()) {
            passed_over += new.len();
            continue;
        }
        if new.len() != old[0].len() {
            return differs();
        }
        for word in (0..new.len()).filter(|&word| new[word] != old[0][word]) {
            let is_unsteady = old.iter().any(|words| words[word] != old[0][word]) || is_timing(&old[0], word);
            if !is_unsteady && !tolerance.is_some_and(|tolerance| are_close(old[0][word], new[word], tolerance)) {
                return differs();
            }
            passed_over += usize::from(is_unsteady);
        }
    }
    Agreement::Same(passed_over)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differs(original: &str, patched: &str, tolerance: Option<f64>) -> bool {
        matches!(compare(&[original], patched, tolerance), Agreement::Differs(_))
    }

    #[test]
    fn times_may_differ_and_results_may_not() {
        for line in
            ["Time in seconds = @", "loss 2.5 (took @ ms)", "achieved tok/s: @", "@ms", " Mop/s total =  @", "@ GB/s"]
        {
            assert_eq!(compare(&[&line.replace('@', "10.5")], &line.replace('@', "9.1"), None), Agreement::Same(1));
        }
        for line in
            ["loss @ (took 3 ms)", "time step 5 residual @", "sum @ time: 3", "3 ms, sum @", "sum @ time = 3", "@"]
        {
            assert!(differs(&line.replace('@', "10.5"), &line.replace('@', "9.1"), None), "{line}");
        }
        assert!(differs("a\nb\n", "a\n", None) && differs("a b", "a", None) && differs("time up", "time out", None));
    }

    #[test]
    fn what_differs_between_runs_of_the_original_is_passed_over() {
        let originals = ["pid 71 sum 5\nMon 1 Jan\n", "pid 72 sum 5\nMon 1 Jan 2\n"];
        assert_eq!(compare(&originals, "pid 73 sum 5\nTue\n", None), Agreement::Same(2));
        assert!(matches!(compare(&originals, "pid 73 sum 6\nTue\n", None), Agreement::Differs(_)));
        assert_eq!(compare(&["a\n", "a\nb\n"], "c\n", None), Agreement::Unrepeatable);
    }

    #[test]
    fn reordered_sums_may_round_otherwise() {
        assert!(!differs("x=1.0000e+03, 0.12", "x=1.0005e+03, 0.13", Some(1e-3)));
        assert!(
            differs("1.0000", "1.0005", None) && differs("1.000", "1.005", Some(1e-3)) && differs("7", "8", Some(0.5))
        );
    }
}
