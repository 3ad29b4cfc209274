//! The methods of `Option` and `Result` that are a `match`.
#![allow(clippy::all, reason = "these are the methods that it would have them call")]

use syclone_macros::device;

use super::{Any, Function, by_name, function};

/// Stands for any closure.
type Make = fn() -> Any;
type Change = fn(Any) -> Any;

#[device]
fn flatten<T>(outer: Option<Option<T>>) -> Option<T> {
    match outer {
        Some(inner) => inner,
        None => None,
    }
}

#[device]
fn and<T>(first: Option<T>, second: Option<T>) -> Option<T> {
    match first {
        Some(_) => second,
        None => None,
    }
}

#[device]
fn xor<T>(first: Option<T>, second: Option<T>) -> Option<T> {
    match (first, second) {
        (Some(only), None) => Some(only),
        (None, Some(only)) => Some(only),
        _ => None,
    }
}

#[device]
fn ok_or_else<T, F: FnOnce() -> T>(option: Option<T>, make: F) -> Result<T, T> {
    match option {
        Some(value) => Ok(value),
        None => Err(make()),
    }
}

#[device]
fn as_mut<T>(option: &mut Option<T>) -> Option<&mut T> {
    match option {
        Some(value) => Some(value),
        None => None,
    }
}

#[device]
fn take<T>(option: &mut Option<T>) -> Option<T> {
    std::mem::replace(option, None)
}

#[device]
fn replace<T>(option: &mut Option<T>, value: T) -> Option<T> {
    std::mem::replace(option, Some(value))
}

#[device]
fn insert<T>(option: &mut Option<T>, value: T) -> &mut T {
    *option = Some(value);
    as_mut(option).unwrap()
}

#[device]
fn get_or_insert<T>(option: &mut Option<T>, value: T) -> &mut T {
    get_or_insert_with(option, || value)
}

#[device]
fn get_or_insert_with<T, F: FnOnce() -> T>(option: &mut Option<T>, make: F) -> &mut T {
    if option.is_none() {
        *option = Some(make());
    }
    as_mut(option).unwrap()
}

#[device]
fn unwrap_or_else<T, F: FnOnce(T) -> T>(result: Result<T, T>, recover: F) -> T {
    match result {
        Ok(value) => value,
        Err(error) => recover(error),
    }
}

#[device]
fn map_err<T, F: FnOnce(T) -> T>(result: Result<T, T>, change: F) -> Result<T, T> {
    match result {
        Ok(value) => Ok(value),
        Err(error) => Err(change(error)),
    }
}

#[device]
fn and_then<T, F: FnOnce(T) -> Result<T, T>>(result: Result<T, T>, next: F) -> Result<T, T> {
    next(result?)
}

#[device]
fn or_else<T, F: FnOnce(T) -> Result<T, T>>(result: Result<T, T>, recover: F) -> Result<T, T> {
    match result {
        Ok(value) => Ok(value),
        Err(error) => recover(error),
    }
}

#[device]
fn is_err_and<T, F: FnOnce(T) -> bool>(result: Result<T, T>, test: F) -> bool {
    match result {
        Ok(_) => false,
        Err(error) => test(error),
    }
}

/// The function behind the method of `Option` that has that name, if it is here.
pub(crate) fn of_option(name: &str) -> Option<Function> {
    by_name!(name:
        flatten<Any> and<Any> xor<Any> ok_or_else<Any, Make> as_mut<Any> take<Any> replace<Any> insert<Any>
        get_or_insert<Any> get_or_insert_with<Any, Make>)
}

/// The same, of `Result`.
pub(crate) fn of_result(name: &str) -> Option<Function> {
    type Next = fn(Any) -> Result<Any, Any>;
    by_name!(name:
        unwrap_or_else<Any, Change> map_err<Any, Change> and_then<Any, Next> or_else<Any, Next>
        is_err_and<Any, fn(Any) -> bool>)
}
