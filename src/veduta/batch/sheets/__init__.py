"""The contact sheet: one page of HTML, with nothing from elsewhere, that shows what a run has made."""
