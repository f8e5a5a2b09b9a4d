"""What all reports and figures share: the drawing style, the HTML page, phrases and references."""
