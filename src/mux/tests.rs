use ratatui::layout::Rect;

use super::*;

const SIZE: Size = Size { cols: 81, rows: 25 };

fn first(pane: PaneId) -> FirstPane {
    FirstPane { pane, size: SIZE, lowest_index: 0 }
}

/// A session `api` whose one window has %0 on the left, and %1 above %2 on the right.
fn three_panes() -> Mux {
    let mut mux = Mux::default();
    let [left, top, bottom] = [(); 3].map(|()| mux.new_pane_id());
    mux.add_session("api".parse().ok(), "/".into(), first(left));
    window(&mut mux).split(left, top, Axis::Across);
    window(&mut mux).split(top, bottom, Axis::Down);
    mux
}

fn window(mux: &mut Mux) -> &mut Window {
    &mut mux.sessions[0].windows[0]
}

fn areas(window: &Window) -> Vec<[u16; 4]> {
    window.layout.areas(window.area()).into_iter().map(|(_, area)| [area.x, area.y, area.width, area.height]).collect()
}

#[test]
fn the_five_layouts_come_in_turn() {
    let mut mux = three_panes();
    let expected = [
        [[0, 0, 26, 24], [27, 0, 27, 24], [55, 0, 26, 24]],
        [[0, 0, 81, 8], [0, 8, 81, 8], [0, 16, 81, 8]],
        [[0, 0, 81, 14], [0, 14, 40, 10], [41, 14, 40, 10]],
        [[0, 0, 48, 24], [49, 0, 32, 12], [49, 12, 32, 12]],
        [[0, 0, 40, 12], [41, 0, 40, 12], [0, 12, 81, 12]],
    ];
    for layout in expected {
        window(&mut mux).arrange(None);
        assert_eq!(areas(window(&mut mux)), layout);
    }
}

#[test]
fn an_edge_moves_by_cells_and_stops_at_the_smallest_pane() {
    let mut mux = three_panes();
    let window = window(&mut mux);
    let whole = pane_area(SIZE);
    window.layout.move_edge(PaneId(2), Axis::Across, EdgeMove::Either(-5), whole);
    window.layout.move_edge(PaneId(2), Axis::Down, EdgeMove::Grow(999), whole);
    assert_eq!(areas(window), [[0, 0, 35, 24], [36, 0, 45, 2], [36, 2, 45, 22]]);
}

#[test]
fn the_focus_goes_to_the_pane_on_that_side_and_wraps() {
    let mut mux = three_panes();
    let window = window(&mut mux);
    window.last_focus = Some(PaneId(2));
    let moves = [
        (0, Axis::Across, true),
        (1, Axis::Down, true),
        (1, Axis::Down, false),
        (2, Axis::Across, true),
        (0, Axis::Down, true),
    ];
    assert_eq!(
        moves.map(|(from, axis, forward)| window.neighbour(PaneId(from), axis, forward).map(|pane| pane.0)),
        [Some(2), Some(2), Some(2), Some(0), None]
    );
}

#[test]
fn a_phone_resizes_only_the_pane_that_it_shows() {
    let mut mux = three_panes();
    let window = window(&mut mux);
    let sizes = |window: &Window| window.pane_sizes(&|_| false);
    let before = sizes(window);
    window.fit_to(Size { cols: 45, rows: 30 });
    assert_eq!(sizes(window), [(PaneId(0), Size { cols: 45, rows: 28 }), before[1], before[2]]);
    window.fit_to(SIZE);
    assert_eq!(sizes(window), before);
}

#[test]
fn panes_that_closed_are_put_back_as_they_were_even_if_their_session_went() {
    let mut mux = three_panes();
    let mut closed = Vec::new();
    let original = mux.clone();
    for pane in [1, 0, 2].map(PaneId) {
        closed.push((pane, mux.sessions[0].clone()));
        mux.remove_pane(pane);
    }
    assert!(mux.sessions.is_empty());
    for (pane, before) in closed.iter().rev() {
        mux.put_back(*pane, before);
    }
    assert_eq!(mux, original);
}

struct Named;

impl Names for Named {
    fn pane_name(&self, pane: PaneId) -> Option<&str> {
        ["solo", "twin", "twin"].get(pane.0 as usize).copied()
    }

    fn window_label(&self, _: &Window) -> String {
        "tests".into()
    }
}

#[test]
fn targets_name_one_thing_or_list_the_matches() {
    let mux = three_panes();
    let session = Target::Session(SessionId(0));
    let window = Target::Window(WindowId(0));
    let found = ["%2", "solo", "api", "api:", "api:0", "api:tests"].map(|text| mux.resolve(text, &Named).unwrap());
    assert_eq!(found, [Target::Pane(PaneId(2)), Target::Pane(PaneId(0)), session, session, window, window]);
    assert!(mux.resolve("twin", &Named).unwrap_err().message.contains("%1 (in api:0), %2 (in api:0)"));
    assert!(mux.resolve("%9", &Named).is_err());
}

#[test]
fn panes_never_overlap_or_leave_the_window_whatever_is_done_to_it() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut mux = three_panes();
        for _ in 0..40 {
            let new = mux.new_pane_id();
            let panes = window(&mut mux).layout.panes();
            let pane = random.choice(panes.clone()).unwrap();
            let axis = if random.bool() { Axis::Across } else { Axis::Down };
            let window = window(&mut mux);
            let by = random.i32(-30..30);
            match random.u8(..7) {
                0..3 if window.split_obstacle(pane, axis).is_none() => window.split(pane, new, axis),
                3 => _ = window.layout.move_edge(pane, axis, EdgeMove::Either(by), pane_area(window.size)),
                4 => window.size = Size { cols: random.u16(1..200), rows: random.u16(1..60) },
                5 if panes.len() > 1 => mux.remove_pane(pane),
                _ => mux.swap(pane, panes[0]),
            }
            assert!(mux.is_consistent());
            let window = &mux.sessions[0].windows[0];
            let shown: Vec<Rect> = window
                .layout
                .areas(window.area())
                .into_iter()
                .map(|(_, area)| area)
                .filter(|area| !area.is_empty())
                .collect();
            for (index, area) in shown.iter().enumerate() {
                assert!(
                    area.union(window.area()) == window.area()
                        && shown[..index].iter().all(|other| !other.intersects(*area)),
                    "seed {seed}"
                );
            }
        }
    }
}
