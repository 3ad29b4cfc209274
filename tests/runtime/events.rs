//! Events as futures, and their profiles.

use std::sync::Arc;
use std::task::{self, Poll, Wake};
use std::time::Duration;

use syclone::prelude::*;
use syclone::{Download, Error, ErrorKind};

use crate::support::on_each_device;
use crate::tools::{Gate, affine, assert_error, overrun};

/// Polls again only after a wake, so a lost one hangs.
fn block_on<F: Future + Send>(future: F, mut on_pending: impl FnMut()) -> F::Output {
    struct Signal(std::sync::mpsc::Sender<()>);

    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (send, woken) = std::sync::mpsc::channel();
    let (waker, mut future) = (Arc::new(Signal(send)).into(), std::pin::pin!(future));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
            return output;
        }
        on_pending();
        woken.recv().unwrap();
    }
}

#[test]
fn events_and_downloads_can_be_awaited() {
    on_each_device(|queue| {
        let data = Buffer::from_vec(vec![1, 2]);
        let mut gate = Some(Gate::over(queue, &data)?);
        let program = async {
            let event = affine(queue, &data, 2, 0)?;
            (&event).await?;
            event.released().await?;
            affine(queue, &data, 1, 1)?;
            let download = data.download(queue)?;
            assert_error(overrun(queue, &data)?.await, ErrorKind::KernelPanic, &[]);
            download.await
        };
        assert_eq!(block_on(program, || drop(gate.take()))?, [3, 5]);
        Ok(())
    });
}

#[test]
fn a_profiling_queue_times_its_commands() {
    on_each_device(|plain| {
        let queue = Queue::builder().context(plain.context()).profiling().build()?;
        let data = Buffer::zeros(5000);
        let (first, second) = (affine(&queue, &data, 3, 1)?, affine(&queue, &data, 3, 1)?);
        let (first, second) = (first.profile()?, second.profile()?);
        assert!(first.start < first.end && first.start < second.start, "{first:?}, {second:?}");
        let nap = Duration::from_millis(3);
        let task = queue.submit(|cgh| cgh.host_task((), move |()| std::thread::sleep(nap)))?;
        assert!(task.profile()?.duration() >= nap);
        assert_eq!(queue.submit(|_| ())?.profile()?.duration(), Duration::ZERO);
        assert_error(
            affine(plain, &data, 1, 1)?.profile(),
            ErrorKind::InvalidArgument,
            &["profiling"],
        );
        Ok(())
    });
}

#[test]
fn handles_are_cheap_to_share() {
    fn handle<T: Clone + std::fmt::Debug + Send + Sync + 'static>() {}
    fn future<T: Future + Send + Unpin>() {}
    handle::<(Device, Context, Queue, Buffer<f32, 2>, Usm<u8>, Event, Kernel<'static, usize>, Error)>(
    );
    future::<Event>();
    future::<Download<u8>>();
    let boxed: Box<dyn std::error::Error + Send + Sync> =
        Error::new(ErrorKind::Build, "text").into();
    assert_eq!(boxed.to_string(), "text");
}
