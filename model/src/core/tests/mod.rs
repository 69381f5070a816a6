//! The core against closed-form answers, and against the laws of well-formed executions.
