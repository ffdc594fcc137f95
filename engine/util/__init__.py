"""Small tools that know nothing of crawling. Each module can be read alone.

They import little of the engine: `errors`, and `order` for the settings of database servers."""
