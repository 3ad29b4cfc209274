//! Queues, buffers and scheduling for syclone.
