"""The colours that methods keep throughout a report."""

import colorsys

# Okabe and Ito's colours, which most people with a colour deficiency can tell apart; then others, far from those.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"),
    *("#6A1B9A", "#8C510A", "#A6C61F", "#E6007E", "#0B4F30", "#7FE0C8", "#880022", "#B39DFF"),
)


def colour(number: int) -> str:
    """Beyond the list, hues go round by the golden angle, and so never repeat."""
    if number < len(COLOURS):
        return COLOURS[number]
    channels = colorsys.hsv_to_rgb(number * 0.381966 % 1, 0.75, 0.6 + 0.15 * (number % 3))
    return "#" + "".join(f"{round(255 * each):02X}" for each in channels)
