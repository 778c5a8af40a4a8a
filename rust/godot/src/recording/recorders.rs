//! Gives each `TrajectoryRecorder` its agent, and stands in for them where a request has none.

use super::cutter::ClipCutter;
use super::scheduler::{ClipRequest, ClipScheduler};
use anyhow::Result;
use godot::prelude::*;
use knack_play::agent::{Agent, Boundary};
use knack_play::arena::nearest_agent;
use knack_play::attached::Link;
use knack_play::diagnostics;
use knack_play::session::{Session, Step};
use knack_play::training_nodes::TrajectoryRecorder;
use std::collections::BTreeMap;

struct Recorder {
    id: InstanceId,
    cutter: Option<ClipCutter>,
    has_failed: bool,
}

#[derive(Default)]
pub struct Recorders {
    recorders: Vec<Recorder>,
    /// By agent, for a request that no recorder serves.
    stand_ins: BTreeMap<u64, ClipCutter>,
    pub scheduler: ClipScheduler,
}

impl Recorders {
    pub fn nodes(&self) -> impl Iterator<Item = InstanceId> {
        self.recorders.iter().map(|recorder| recorder.id)
    }

    pub fn is_idle(&self) -> bool {
        self.recorders.is_empty() && self.scheduler.request().is_none()
    }

    fn cutters(&mut self) -> (impl Iterator<Item = &mut ClipCutter>, &mut ClipScheduler) {
        let of_nodes = self.recorders.iter_mut().filter_map(|recorder| recorder.cutter.as_mut());
        (of_nodes.chain(self.stand_ins.values_mut()), &mut self.scheduler)
    }

    pub fn take_request(&mut self, request: Option<ClipRequest>) {
        self.cutters().0.for_each(ClipCutter::drop_clip);
        self.scheduler.take_request(request);
    }

    /// For an episode that begins in the tick in which the last one ended.
    pub fn restart(&mut self, session: &Session, agent: &Agent) {
        let (cutters, scheduler) = self.cutters();
        for cutter in cutters.filter(|it| it.agent.id == agent.id) {
            agent.attempt(|_| cutter.tick(session, Some(Boundary::Decision), scheduler));
        }
    }

    pub fn tick(&mut self, session: &Session, step: &Step, arrivals: Vec<InstanceId>) {
        for id in arrivals {
            self.recorders.retain(|recorder| recorder.id != id);
            self.recorders.push(Recorder { id, cutter: None, has_failed: false });
        }
        self.recorders.retain(|recorder| Link(Some(recorder.id)).in_tree().is_some());
        self.stand_ins.retain(|_, cutter| !cutter.agent.is_gone());
        let cutting = self.cutters().0.filter(|cutter| cutter.is_cutting()).count();
        self.scheduler.cutting = cutting;

        let mut followed = Vec::new();
        for recorder in self.recorders.iter_mut().filter(|recorder| !recorder.has_failed) {
            if let Err(error) = recorder.tick(session, step, &mut self.scheduler) {
                (recorder.has_failed, recorder.cutter) = (true, None);
                let path = Link(Some(recorder.id)).node().map(|node| node.get_path().to_string());
                diagnostics::report_fault(path.as_deref(), &error);
            }
            followed.extend(recorder.cutter.as_ref().map(|cutter| cutter.agent.clone()));
        }

        let Some(request) = self.scheduler.request() else { return };
        if followed.iter().any(|agent| !agent.is_gone() && request.covers(agent)) {
            return self.stand_ins.clear();
        }
        for agent in step.active.iter().take(request.agents) {
            let new = || ClipCutter::new(agent.clone(), None);
            let cutter = self.stand_ins.entry(agent.id).or_insert_with(new);
            agent.attempt(|agent| cutter.tick(session, step.boundary(agent), &mut self.scheduler));
        }
    }
}

impl Recorder {
    fn tick(
        &mut self,
        session: &Session,
        step: &Step,
        scheduler: &mut ClipScheduler,
    ) -> Result<()> {
        let Ok(node) = Gd::<TrajectoryRecorder>::try_from_instance_id(self.id) else {
            return Ok(());
        };
        let (is_recording, named, is_named) = {
            let recorder = node.bind();
            (recorder.is_recording(), recorder.get_agent(), recorder.names_its_agent())
        };
        let current = self.cutter.as_ref().map(|it| &it.agent).filter(|agent| !agent.is_gone());
        let agent = match is_named {
            true => named.and_then(|named| named.bind().agent()),
            false => current.cloned().or_else(|| nearest_agent(node.upcast(), &session.roster)),
        };
        let agent = agent.filter(|_| is_recording || scheduler.request().is_some());
        if agent.as_ref().map(|it| it.id) != current.map(|it| it.id) || agent.is_none() {
            self.cutter = agent.map(|agent| ClipCutter::new(agent, Some(self.id)));
        }
        match &mut self.cutter {
            Some(cutter) if cutter.agent.is_active() => {
                cutter.tick(session, step.boundary(&cutter.agent), scheduler)
            }
            _ => Ok(()),
        }
    }
}
