//! No-break and full-width spaces, where they stand for the spaces of YAML's syntax.

use crate::dialects::yaml::respace;

/// The text with ordinary spaces round its punctuation and at the ends of its lines. Those inside a value stay.
pub(super) fn ordinary(text: &str) -> String {
    let mut depth = 0_usize;
    respace(text).split_inclusive('\n').map(|line| ordinary_line(line, &mut depth)).collect()
}

/// `depth` counts the `{` and `[` that are open.
fn ordinary_line(line: &str, depth: &mut usize) -> String {
    let (mut fixed, mut quote, mut closed, mut previous) = (String::new(), None, None, ':');
    let mut next_word = 0;
    for (at, letter) in line.char_indices() {
        if next_word <= at {
            next_word = line.len() - line[at..].trim_start().len();
        }
        let (ahead, starts_value) = (&line[next_word..], ":,[{-".contains(previous));
        let just_closed = closed.take();
        match letter {
            _ if quote == Some(letter) && !(letter == '"' && fixed.ends_with('\\')) => closed = quote.take(),
            _ if quote.is_some() => {}
            '#' if fixed.is_empty() || fixed.ends_with(' ') => return fixed + &line[at..],
            '\'' | '"' if starts_value || just_closed == Some(letter) => quote = Some(letter),
            '{' | '[' if starts_value => *depth += 1,
            '}' | ']' => *depth = depth.saturating_sub(1),
            '\u{a0}' | '\u{3000}' => {
                let is_comment = ahead.strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_whitespace));
                let in_flow = *depth > 0 && (starts_value || ahead.starts_with([',', ']', '}']));
                if ahead.is_empty() || is_comment || in_flow || fixed.ends_with(": ") {
                    fixed.push(' ');
                    continue;
                }
            }
            _ => {}
        }
        fixed.push(letter);
        if !letter.is_whitespace() {
            previous = letter;
        }
    }
    fixed
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_spaces_of_the_syntax_are_replaced() {
        let ordinary = |text: &str| super::ordinary(&text.replace('~', "\u{3000}")).replace('\u{3000}', "~");
        assert_eq!(ordinary("a:~{b:~c,~d:~'e:~f'~}~#~g\n"), "a: {b: c, d: 'e:~f' } #~g\n");
        assert_eq!(ordinary("a: one~two,~three~\n"), "a: one~two,~three \n");
    }
}
