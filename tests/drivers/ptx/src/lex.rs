//! Splits PTX text into words, strings and punctuation.

use crate::Refusal;

pub(crate) type Parsed<T> = Result<T, String>;

/// Tokens with their lines, and a position among them.
pub(crate) struct Tokens<'t> {
    tokens: Vec<(&'t str, u32)>,
    next: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%' | b'.')
}

impl<'t> Tokens<'t> {
    pub fn new(mut text: &'t str) -> Result<Self, Refusal> {
        let mut tokens = Vec::new();
        let mut line = 1;
        while let Some(first) = text.bytes().next() {
            let refuse = |reason: &str| Refusal { line, reason: reason.into() };
            let (length, keep) = if text.starts_with("//") {
                (text.find('\n').unwrap_or(text.len()), false)
            } else if text.starts_with("/*") {
                (text.find("*/").ok_or_else(|| refuse("unclosed comment"))? + 2, false)
            } else if first == b'"' {
                (text[1..].find('"').ok_or_else(|| refuse("unclosed string"))? + 2, true)
            } else if is_word_byte(first) {
                (text.bytes().take_while(|&byte| is_word_byte(byte)).count(), true)
            } else if first.is_ascii() {
                (1, !first.is_ascii_whitespace())
            } else {
                return Err(refuse("PTX is ASCII"));
            };
            let (token, rest) = text.split_at(length);
            if !token.is_ascii() {
                return Err(refuse("PTX is ASCII"));
            }
            if keep {
                tokens.push((token, line));
            }
            line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
            text = rest;
        }
        Ok(Self { tokens, next: 0 })
    }

    /// The line of the token last taken.
    pub fn line(&self) -> u32 {
        self.tokens.get(self.next.saturating_sub(1)).map_or(1, |token| token.1)
    }

    pub fn peek(&self) -> Option<&'t str> {
        self.tokens.get(self.next).map(|token| token.0)
    }

    pub fn take(&mut self) -> Parsed<&'t str> {
        let token = self.peek().ok_or("the text ends early")?;
        self.next += 1;
        Ok(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == Some(token);
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, wanted: &str) -> Parsed<()> {
        let found = self.take()?;
        if found == wanted { Ok(()) } else { Err(format!("expected `{wanted}`, found `{found}`")) }
    }

    pub fn identifier(&mut self) -> Parsed<&'t str> {
        let word = self.take()?;
        let first = word.as_bytes()[0];
        let starts_well = first.is_ascii_alphabetic() || word.len() > 1 && b"_$%".contains(&first);
        if starts_well && !word[1..].contains(['.', '%']) {
            Ok(word)
        } else {
            Err(format!("expected a name, found `{word}`"))
        }
    }

    /// An integer, in two's complement.
    pub fn integer(&mut self) -> Parsed<u64> {
        let negative = self.eat("-");
        let word = self.take()?;
        let digits = word.strip_suffix('U').unwrap_or(word);
        let magnitude = match digits.strip_prefix("0x") {
            Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
            None if digits.starts_with('0') => u64::from_str_radix(digits, 8),
            None => digits.parse(),
        }
        .map_err(|_| format!("expected an integer, found `{word}`"))?;
        Ok(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    /// A size or count.
    pub fn count(&mut self) -> Parsed<u32> {
        u32::try_from(self.integer()?).map_err(|_| "the number is too large".into())
    }

    /// Items with commas between them, up to and including `end`.
    pub fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Drops the rest of the line of the token last taken.
    pub fn skip_line(&mut self) {
        let line = self.line();
        self.next += self.tokens[self.next..].iter().take_while(|token| token.1 == line).count();
    }
}
