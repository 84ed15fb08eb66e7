use super::*;

#[test]
fn a_move_up_or_down_stops_at_a_margin_that_it_meets() {
    // The region is rows 2 to 5, counted from zero.
    let cases = [(0, 0, 5), (1, 0, 5), (2, 2, 5), (3, 2, 5), (5, 2, 5), (6, 2, 9), (9, 2, 9)];
    for (from, highest, lowest) in cases {
        for (last, place) in [('A', (highest, 3)), ('F', (highest, 0)), ('B', (lowest, 3)), ('E', (lowest, 0))] {
            let terminal = showing(10, 10, format!("\x1b[3;6r\x1b[{};4H\x1b[20{last}", from + 1));
            assert_eq!(cursor(&terminal), place, "{last} from row {from}");
        }
    }
}

#[test]
fn a_relative_position_passes_the_margins_except_in_origin_mode() {
    assert_eq!(cursor(&showing(10, 10, "\x1b[3;6r\x1b[20e")), (9, 0));
    assert_eq!(cursor(&showing(10, 10, "\x1b[3;6r\x1b[?6h\x1b[20e")), (5, 0));
}

#[test]
fn the_far_corner_of_the_largest_screen_can_be_reached() {
    assert_eq!(cursor(&showing(1000, 500, "\x1b[65535B\x1b[65535C")), (499, 999));
}

#[test]
fn reverse_wraparound_goes_back_through_a_wrapped_line() {
    let cases = [
        ("\x1b[?45habcde\x08\x08", (0, 3)),
        ("abcde\x08\x08", (1, 0)),
        ("\x1b[?45habcd\x08", (0, 3)),
        ("\x1b[?45habcdefghi\x1b[7D", (0, 2)),
        ("\x1b[?45hab\r\ncdefg\x1b[99D", (1, 0)),
        ("\x1b[?45habcde\x1b[?7l\x08\x08", (1, 0)),
        ("\x1b[?45habcde\x1b[!p\x08\x08", (1, 0)),
        ("\x1b[?1045hab\r\n\x08", (0, 3)),
        ("\x1b[?1045h\x1b[2;3r\x1b[2H\x08", (2, 3)),
    ];
    for (output, place) in cases {
        assert_eq!(cursor(&showing(4, 4, output)), place, "{output:?}");
    }
}

#[test]
fn a_soft_reset_forgets_the_saved_cursor() {
    assert_eq!(cursor(&showing(10, 10, "\x1b[3;3H\x1b7\x1b[!p\x1b8")), (0, 0));
}
