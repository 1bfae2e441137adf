from datapipe_assets.recipe.section import Section


class LanguageRecipe(Section):
    pass


class LanguageGates(Section):
    pass
