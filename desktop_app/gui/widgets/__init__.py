"""The pieces that every page is built from. All of them show text as it was typed, never as markup."""
