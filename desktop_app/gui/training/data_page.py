from desktop_app.gui.page import Page, Shell


class DataPage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
