import i18next from "i18next";
import { initReactI18next } from "react-i18next";
import { language } from "./language";

// The English text is its own key. The words are here before any module that imports this one runs, so `t` also
// serves constants, and a change of language reloads the page.
const translation = language === "zh" ? (await import("./chinese")).words : {};

await i18next.use(initReactI18next).init({
  lng: language,
  fallbackLng: false,
  resources: { [language]: { translation } },
  keySeparator: false,
  nsSeparator: false,
  // React escapes what it shows.
  interpolation: { escapeValue: false },
});

export const t = i18next.t;
